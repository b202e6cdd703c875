#include "probe/procfs.h"

#include <dirent.h>
#include <errno.h>
#include <fts.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proc/tasks.h"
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
	STAT_USER_TIME = 14,
	STAT_SYSTEM_TIME = 15,
	STAT_THREADS = 20,
	STAT_START = 22,
	STAT_VSIZE = 23,
	STAT_RSS = 24,
	STAT_CODE = 26,
	STAT_STACK = 28,
};

enum {
	KERNEL_THREAD = 0x200000,
};

struct known {
	uint64_t start_ns, layout;
	uint64_t listing; /* the last that met it */
	bool member;
	bool has_image; /* the next two have been read since its last exec */
	struct abi_image image;
	bool forbidden;
	uint32_t execs;
};

const struct abi_facts procfs_blank_facts = {
	.tasks = 1,
	.namespace_pids = -1,
	.namespace_pid_max = -1,
	.rss_pages = -1,
	.mapped_pages = -1,
};

struct procfs {
	struct abi_scope scope;
	const char *cgroup;
	struct hash invited, known; /* by PID */
	uint64_t listing;
};

struct procfs *procfs_new(const struct abi_scope *scope, const char *cgroup)
{
	struct procfs *procfs = xcalloc(1, sizeof(*procfs));

	procfs->scope = *scope;
	procfs->cgroup = cgroup;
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

/*
 * /proc counts from boot, with the time that the machine was suspended. That is measured once, so
 * that a start time always comes out the same.
 */
static uint64_t suspended_ns;

static void measure_suspension(void)
{
	uint64_t now = clock_now();

	suspended_ns = clock_read(CLOCK_BOOTTIME) - now;
}

bool procfs_parse_stat(const char *text, struct procfs_stat *stat)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const char *name = strchr(text, '('), *next = strrchr(text, ')');
	uint64_t fields[STAT_STACK + 1], tick_ns = NS_PER_S / sysconf(_SC_CLK_TCK);
	struct abi_facts *facts = &stat->facts;

	if (!name || !next || next < name || strlen(next) < 4)
		return false;
	*facts = procfs_blank_facts;
	facts->key.pid = strtoul(text, NULL, 10);
	facts->leader_exited = next[2] == 'Z';
	memcpy(facts->comm, name + 1, MIN((size_t)(next - name - 1), sizeof(facts->comm) - 1));
	next += 3;
	for (int i = STAT_STATE + 1; i <= STAT_STACK; i++) {
		char *end;

		fields[i] = strtoull(next, &end, 10);
		if (end == next)
			return false;
		next = end;
	}
	pthread_once(&once, measure_suspension);
	facts->parent = fields[STAT_PARENT];
	facts->tasks = fields[STAT_THREADS];
	facts->key.start_ns = MAX(fields[STAT_START] * tick_ns, suspended_ns + 1) - suspended_ns;
	if (fields[STAT_VSIZE]) {
		facts->mapped_pages = (int64_t)(fields[STAT_VSIZE] / sysconf(_SC_PAGESIZE));
		facts->rss_pages = (int64_t)(fields[STAT_RSS] & INT32_MAX);
	}
	stat->cpu_ns = (fields[STAT_USER_TIME] + fields[STAT_SYSTEM_TIME]) * tick_ns;
	stat->layout = fields[STAT_STACK] ? hash_mix(fields[STAT_CODE], fields[STAT_STACK]) : 0;
	return !(fields[STAT_FLAGS] & KERNEL_THREAD);
}

static void remember(struct procfs *procfs, const struct procfs_stat *stat)
{
	const struct abi_process_key *key = &stat->facts.key;
	struct known *known = hash_get(&procfs->known, key->pid);

	if (!known || known->start_ns != key->start_ns) {
		known = xcalloc(1, sizeof(*known));
		known->start_ns = key->start_ns;
		free(hash_put(&procfs->known, key->pid, known));
	}
	if (stat->layout && stat->layout != known->layout) {
		known->execs += known->listing != 0;
		known->layout = stat->layout;
		known->has_image = false;
	}
	known->listing = procfs->listing;
}

static bool read_process(struct procfs *procfs, DIR *proc, const char *pid, struct abi_facts *facts)
{
	char text[1024];
	struct procfs_stat stat;
	struct stat owner;

	if (*pid < '1' || *pid > '9' || file_read(text, sizeof(text), "/proc/%s/stat", pid) <= 0 ||
	    !procfs_parse_stat(text, &stat) || fstatat(dirfd(proc), pid, &owner, 0))
		return false;
	remember(procfs, &stat);
	*facts = stat.facts;
	facts->uid = owner.st_uid;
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

bool procfs_is_named(const struct abi_scope *scope, const char *comm)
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
			 procfs_is_named(scope, facts->comm);
	return known->member;
}

void procfs_read_image(struct abi_facts *facts)
{
	char link[32], path[PATH_MAX];

	snprintf(link, sizeof(link), "/proc/%u/exe", facts->key.pid);

	ssize_t length = readlink(link, path, sizeof(path));

	facts->forbidden = length < 0 && (errno == EACCES || errno == EPERM);
	facts->image = (struct abi_image){ 0 };
	if (length < 0)
		return;
	facts->image.inode = hash_bytes(path, length) | 1;
	facts->image.mount_namespace = tasks_namespace((pid_t)facts->key.pid, "mnt");
}

static const struct abi_facts *with_image(struct procfs *procfs, struct abi_facts *facts)
{
	struct known *known = hash_get(&procfs->known, facts->key.pid);

	if (!known->has_image) {
		procfs_read_image(facts);
		known->image = facts->image;
		known->forbidden = facts->forbidden;
		known->has_image = true;
	}
	facts->image = known->image;
	facts->forbidden = known->forbidden;
	facts->execs = known->execs;
	return facts;
}

static bool drop_if_gone(void *item, void *context)
{
	if (((struct known *)item)->listing == ((struct procfs *)context)->listing)
		return false;
	free(item);
	return true;
}

bool procfs_list_processes(struct procfs *procfs, process_fn *visit, void *context)
{
	VEC(struct abi_facts) all = { 0 };
	struct hash in_cgroup = { 0 };
	struct abi_facts one;
	DIR *proc = opendir("/proc");

	if (!proc)
		return false;
	procfs->listing++;
	for (struct dirent *entry; (entry = readdir(proc));)
		if (read_process(procfs, proc, entry->d_name, &one))
			vec_push(&all, one);
	closedir(proc);
	hash_remove_if(&procfs->known, drop_if_gone, procfs);
	if (procfs->cgroup)
		list_cgroup(procfs->cgroup, &in_cgroup);
	vec_each(facts, &all)
		if (selects(procfs, facts, &in_cgroup))
			visit(context, with_image(procfs, facts));
	hash_free(&in_cgroup, NULL);
	vec_free(&all);
	return true;
}
