#include "monitor/planting.h"

#include <glob.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "object/entry.h"
#include "probe/latency.h"
#include "util/i18n.h"
#include "util/text.h"

struct planting {
	struct monitor *monitor;
	struct latency *latency;
	bool shared, refused;
	struct hash examined; /* libraries, by device and inode; a probe pins its inode's number */
	struct hash musl;     /* by inode */
	VEC(pid_t) ended;
};

/* Closes `fd`. Returns whether the file holds pthread_create. */
static bool plant(struct planting *planting, int fd, pid_t pid, pid_t tid)
{
	struct entry_point entry;
	struct error err;
	struct stat file;
	bool found = fd >= 0 && entry_find(fd, &entry);

	if (found && planting && !planting->refused) {
		struct latency_place place = { fd, entry.file_offset, pid, tid };

		if (entry.musl && !fstat(fd, &file))
			hash_put(&planting->musl, file.st_ino, planting);
		if (!latency_plant(planting->latency, &place, &err)) {
			planting->refused = !latency_count(planting->latency);
			monitor_notice(planting->monitor, err.text);
		}
	}
	if (fd >= 0)
		close(fd);
	return found;
}

static int open_path(const char *path)
{
	return maps_open_under(-1, path);
}

static void plant_matches(struct planting *planting, const char *pattern)
{
	glob_t found;

	if (glob(pattern, 0, NULL, &found))
		return;
	for (size_t i = 0; i < found.gl_pathc; i++)
		plant(planting, open_path(found.gl_pathv[i]), LATENCY_EVERYONE, 0);
	globfree(&found);
}

/* glibc keeps its libraries beside its loader; musl's loader is its library. */
static void plant_beside_loader(struct planting *planting, const char *loader)
{
	static const char *const siblings[] = { "libc.so.6", "libpthread.so.0" };
	char real[PATH_MAX];

	if (!realpath(loader, real) || plant(planting, open_path(real), LATENCY_EVERYONE, 0))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(siblings); i++) {
		char *path =
			xasprintf("%.*s%s", (int)(text_basename(real) - real), real, siblings[i]);
		bool found = plant(planting, open_path(path), LATENCY_EVERYONE, 0);

		free(path);
		if (found)
			return;
	}
}

/* A static program is probed for `pid` alone: see plant_program(). */
static void plant_ahead(struct planting *planting, const char *program, pid_t pid)
{
	char loader[PATH_MAX];
	int fd = open_path(program);

	if (fd < 0)
		return;
	if (!entry_interpreter(fd, loader, sizeof(loader))) {
		plant(planting, fd, pid, pid);
		return;
	}
	close(fd);
	plant_beside_loader(planting, loader);
}

struct planting *planting_new(struct monitor *monitor)
{
	struct planting *planting = xcalloc(1, sizeof(*planting));
	const struct scope *scope = &monitor->options.scope;

	planting->monitor = monitor;
	planting->latency = latency_new(monitor->spawns);
	/* A probe for one process does not follow it into its children. */
	planting->shared = !monitor_scope_is_finite(monitor) || scope->children || scope->held;
	if (!spawns_can_probe_returns(monitor->spawns))
		monitor_notice(monitor,
			       _("latency and failures are unknown: on this kernel a return probe "
				 "kills processes that use seccomp; update it"));
	if (!planting->shared)
		return planting;

	/* A new image can create threads before we hear of it. */
	plant_ahead(planting, "/proc/self/exe", getpid());
	plant_matches(planting, "/lib/ld-musl-*.so.1");
	if (scope->held && scope->held_program && !monitor->held_has_started)
		plant_ahead(planting, scope->held_program, scope->held);
	return planting;
}

void planting_free(struct planting *planting)
{
	if (!planting)
		return;
	latency_free(planting->latency);
	hash_free(&planting->examined, NULL);
	hash_free(&planting->musl, NULL);
	vec_free(&planting->ended);
	free(planting);
}

bool planting_works(const struct planting *planting)
{
	return !planting->refused;
}

bool planting_is_shared(const struct planting *planting)
{
	return planting->shared;
}

/* A probe for one process is tied to one of its threads, and goes when that one does. */
static pid_t live_thread(const struct tracked *tracked)
{
	pid_t tid = tracked->leader_exited ? maps_live_thread(tracked->process.pid) : 0;

	return tid ? tid : tracked->process.pid;
}

static void plant_library(struct planting *planting, struct tracked *tracked,
			  const struct mapping *mapping)
{
	uint64_t identity = hash_mix(hash_mix(0, mapping->device), mapping->inode);
	pid_t pid = tracked->process.pid;

	if (!planting->shared) {
		plant(planting, maps_open(pid, mapping), pid, live_thread(tracked));
	} else if (!hash_get(&planting->examined, identity)) {
		int fd = maps_open(pid, mapping);

		if (fd >= 0)
			hash_put(&planting->examined, identity, planting);
		plant(planting, fd, LATENCY_EVERYONE, 0);
	}
}

/*
 * A static program is probed for each process that runs it, never for all: once none does, its
 * file can be overwritten in place, and a probe left at the old offset would corrupt the new code.
 */
static enum libc plant_program(struct planting *planting, struct tracked *tracked,
			       const struct mapping *mapping)
{
	pid_t pid = tracked->process.pid;
	char loader[PATH_MAX];
	int fd = maps_open(pid, mapping);

	if (fd < 0)
		return LIBC_NOT_YET;
	if (!entry_interpreter(fd, loader, sizeof(loader)))
		return plant(planting, fd, pid, live_thread(tracked)) ? LIBC_STATIC : LIBC_NONE;
	close(fd);
	return LIBC_NOT_YET;
}

enum libc planting_cover(struct planting *planting, struct tracked *tracked)
{
	const struct mapping *program = NULL;
	bool has_library = false;

	if (planting && tracked->replant)
		latency_remove(planting->latency, tracked->process.pid);
	tracked->replant = false;
	vec_each(mapping, target_maps(tracked->target)) {
		if (!mapping->executable || !mapping->inode)
			continue;
		if (!program)
			program = mapping;
		if (!maps_is_c_library(mapping->path))
			continue;
		has_library = true;
		if (planting)
			plant_library(planting, tracked, mapping);
	}
	if (has_library)
		return LIBC_SHARED;
	return program ? plant_program(planting, tracked, program) : LIBC_NOT_YET;
}

void planting_forget(struct planting *planting, pid_t pid)
{
	if (latency_has_own(planting->latency, pid))
		vec_push(&planting->ended, pid);
}

void planting_tidy(struct planting *planting)
{
	vec_each(pid, &planting->ended)
		latency_remove(planting->latency, *pid);
	planting->ended.count = 0;
}

bool planting_is_musl(const struct planting *planting, const struct mapping *mapping)
{
	return hash_get(&planting->musl, mapping->inode);
}
