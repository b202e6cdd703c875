#include "probe/procfs.h"

#include <dirent.h>
#include <fts.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/file.h"
#include "util/hash.h"
#include "util/text.h"
#include "util/vec.h"

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum {
	STAT_STATE = 3,
	STAT_PARENT = 4,
	STAT_FLAGS = 9,
	STAT_THREADS = 20,
	STAT_START = 22,
	STAT_VSIZE = 23,
	STAT_RSS = 24,
};

enum {
	KERNEL_THREAD = 0x200000,
};

struct known {
	uint64_t start_ns;
	uint64_t census; /* the last that met it */
	bool member;
};

struct procfs {
	struct abi_scope scope;
	const char *cgroup;
	struct hash invited, known; /* by PID */
	uint64_t census;
	uint64_t suspended_ns; /* /proc counts time since boot, with the time asleep */
};

struct procfs *procfs_new(const struct abi_scope *scope, const char *cgroup)
{
	struct procfs *procfs = xcalloc(1, sizeof(*procfs));
	uint64_t now = clock_now();

	procfs->scope = *scope;
	procfs->cgroup = cgroup;
	procfs->suspended_ns = clock_read(CLOCK_BOOTTIME) - now;
	return procfs;
}

void procfs_free(struct procfs *procfs)
{
	if (!procfs)
		return;
	hash_free(&procfs->invited, NULL);
	hash_free(&procfs->known, free);
	free(procfs);
}

void procfs_invite(struct procfs *procfs, pid_t pid, bool on)
{
	if (on)
		hash_put(&procfs->invited, pid, procfs);
	else
		hash_take(&procfs->invited, pid);
}

bool procfs_parse_stat(const char *text, struct abi_facts *facts)
{
	const char *name = strchr(text, '('), *next = strrchr(text, ')');
	uint64_t fields[STAT_RSS + 1];

	if (!name || !next || next < name || strlen(next) < 4)
		return false;
	*facts = (struct abi_facts){
		.key.pid = strtoul(text, NULL, 10),
		.leader_exited = next[2] == 'Z',
		.namespace_pids = -1,
		.namespace_pid_max = -1,
	};
	memcpy(facts->comm, name + 1, MIN((size_t)(next - name - 1), sizeof(facts->comm) - 1));
	next += 3;
	for (int i = STAT_STATE + 1; i <= STAT_RSS; i++) {
		char *end;

		fields[i] = strtoull(next, &end, 10);
		if (end == next)
			return false;
		next = end;
	}
	facts->parent = fields[STAT_PARENT];
	facts->tasks = fields[STAT_THREADS];
	facts->key.start_ns = fields[STAT_START] * (NS_PER_S / sysconf(_SC_CLK_TCK));
	facts->mapped_pages =
		fields[STAT_VSIZE] ? (int64_t)(fields[STAT_VSIZE] / sysconf(_SC_PAGESIZE)) : -1;
	facts->rss_pages = fields[STAT_VSIZE] ? (int64_t)(fields[STAT_RSS] & INT32_MAX) : -1;
	return !(fields[STAT_FLAGS] & KERNEL_THREAD);
}

static void remember(struct procfs *procfs, const struct abi_facts *facts)
{
	struct known *known = hash_get(&procfs->known, facts->key.pid);

	if (!known || known->start_ns != facts->key.start_ns) {
		known = xcalloc(1, sizeof(*known));
		known->start_ns = facts->key.start_ns;
		free(hash_put(&procfs->known, facts->key.pid, known));
	}
	known->census = procfs->census;
}

static bool read_process(struct procfs *procfs, DIR *proc, const char *pid, struct abi_facts *facts)
{
	char text[1024];
	struct stat owner;

	if (*pid < '1' || *pid > '9' || file_read(text, sizeof(text), "/proc/%s/stat", pid) <= 0 ||
	    !procfs_parse_stat(text, facts) || fstatat(dirfd(proc), pid, &owner, 0))
		return false;
	facts->key.start_ns -= MIN(facts->key.start_ns, procfs->suspended_ns);
	facts->uid = owner.st_uid;
	remember(procfs, facts);
	return true;
}

static void list_cgroup(const char *top, struct hash *pids)
{
	char *roots[] = { (char *)top, NULL }, line[32];
	FTS *tree = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL);

	if (!tree)
		return;
	for (FTSENT *entry; (entry = fts_read(tree));) {
		FILE *file = strcmp(entry->fts_name, "cgroup.procs") ? NULL
								     : fopen(entry->fts_path, "re");

		if (!file)
			continue;
		while (fgets(line, sizeof(line), file))
			hash_put(pids, strtoul(line, NULL, 10), pids);
		fclose(file);
	}
	fts_close(tree);
}

static bool is_named(const struct abi_scope *scope, const char *comm)
{
	for (int i = 0; i < scope->by_comm; i++)
		if (!strcmp(comm, (const char *)scope->names[i].text))
			return true;
	return false;
}

static bool selects(struct procfs *procfs, const struct abi_facts *facts,
		    const struct hash *in_cgroup)
{
	const struct abi_scope *scope = &procfs->scope;
	struct known *known = hash_get(&procfs->known, facts->key.pid);
	const struct known *parent = hash_get(&procfs->known, facts->parent);

	known->member |= !scope->limited || hash_get(&procfs->invited, facts->key.pid) ||
			 hash_get(in_cgroup, facts->key.pid) ||
			 (scope->children && parent && parent->member) ||
			 is_named(scope, facts->comm);
	return known->member;
}

static bool drop_if_gone(void *item, void *context)
{
	if (((struct known *)item)->census == ((struct procfs *)context)->census)
		return false;
	free(item);
	return true;
}

bool procfs_census(struct procfs *procfs, census_fn *visit, void *context)
{
	VEC(struct abi_facts) all = { 0 };
	struct hash in_cgroup = { 0 };
	struct abi_facts one;
	DIR *proc = opendir("/proc");

	if (!proc)
		return false;
	procfs->census++;
	for (struct dirent *entry; (entry = readdir(proc));)
		if (read_process(procfs, proc, entry->d_name, &one))
			vec_push(&all, one);
	closedir(proc);
	hash_remove_if(&procfs->known, drop_if_gone, procfs);
	if (procfs->cgroup)
		list_cgroup(procfs->cgroup, &in_cgroup);
	vec_each(facts, &all)
		if (selects(procfs, facts, &in_cgroup))
			visit(context, facts);
	hash_free(&in_cgroup, NULL);
	vec_free(&all);
	return true;
}
