#include "probe/latency.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "probe/loader.h"
#include "util/i18n.h"
#include "util/vec.h"

#include <spawn.skel.h>

enum {
	MOST_PAIRS = 128, /* each takes four descriptors */
};

struct pair {
	struct stat file;
	pid_t pid;
	struct bpf_link *enter, *leave;
};

struct latency {
	struct spawn_bpf *bpf;
	VEC(struct pair) pairs;
};

struct latency *latency_new(struct spawns *spawns)
{
	struct latency *latency = xcalloc(1, sizeof(*latency));

	latency->bpf = spawns_skeleton(spawns);
	return latency;
}

static void remove_pair(struct pair *pair)
{
	bpf_link__destroy(pair->enter);
	bpf_link__destroy(pair->leave);
}

void latency_free(struct latency *latency)
{
	if (!latency)
		return;
	vec_each(pair, &latency->pairs)
		remove_pair(pair);
	vec_free(&latency->pairs);
	free(latency);
}

/* Not by device: each overlay mount gives its own to the one file of an image that they share. */
static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_ino == b->st_ino && a->st_size == b->st_size &&
	       a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

static bool is_planted(const struct latency *latency, const struct stat *file, pid_t pid)
{
	vec_each(pair, &latency->pairs)
		if (pair->pid == pid && is_same_file(&pair->file, file))
			return true;
	return false;
}

static bool explain(struct error *err)
{
	if (errno == EACCES || errno == EPERM)
		return error_set(err,
				 _("latency and failures are unknown: probing pthread_create needs "
				   "CAP_SYS_ADMIN, so run it with sudo"));
	if (errno == ENOENT)
		return error_set(err,
				 _("latency and failures are unknown: they need a kernel built "
				   "with CONFIG_UPROBE_EVENTS"));
	return error_set_errno(err, _("latency and failures are unknown for some processes, since "
				      "pthread_create could not be probed"));
}

bool latency_plant(struct latency *latency, const struct latency_place *place, struct error *err)
{
	struct spawn_bpf *bpf = latency->bpf;
	struct pair pair = { .pid = place->pid };
	pid_t task = place->pid == LATENCY_EVERYONE ? -1 : place->tid;
	char path[32];

	if (fstat(place->fd, &pair.file))
		return explain(err);
	if (is_planted(latency, &pair.file, place->pid))
		return true;
	if (latency->pairs.count >= MOST_PAIRS)
		return error_set(err,
				 _("latency and failures are unknown for some processes, since too "
				   "many C libraries are in use: narrow the scope with -p"));

	snprintf(path, sizeof(path), "/proc/self/fd/%d", place->fd);
	bpf->bss->probes_planted = true;
	/* The return first, so that no call is seen to begin and never to end. */
	if (bpf->rodata->probing_returns) {
		pair.leave = bpf_program__attach_uprobe(bpf->progs.on_return, true, task, path,
							place->offset);
		if (!pair.leave)
			return errno == ESRCH || explain(err);
	}
	pair.enter =
		bpf_program__attach_uprobe(bpf->progs.on_enter, false, task, path, place->offset);
	if (!pair.enter) {
		bool gone = errno == ESRCH || explain(err);

		remove_pair(&pair);
		return gone;
	}
	vec_push(&latency->pairs, pair);
	return true;
}

bool latency_has_own(const struct latency *latency, pid_t pid)
{
	vec_each(pair, &latency->pairs)
		if (pair->pid == pid)
			return true;
	return false;
}

void latency_remove(struct latency *latency, pid_t pid)
{
	size_t kept = 0;

	vec_each(pair, &latency->pairs) {
		if (pair->pid == pid)
			remove_pair(pair);
		else
			latency->pairs.at[kept++] = *pair;
	}
	latency->pairs.count = kept;
}

size_t latency_count(const struct latency *latency)
{
	return latency->pairs.count;
}
