/* The listing of processes that spawns.h makes, taken from /proc instead. It leaves limits out. */
#pragma once

#include "probe/spawns.h"

struct procfs;

/* `cgroup` is the directory that `scope` names, or NULL; it must outlive the result. */
struct procfs *procfs_new(const struct abi_scope *scope, const char *cgroup);
void procfs_free(struct procfs *procfs);

void procfs_invite(struct procfs *procfs, pid_t pid, bool on);
bool procfs_list_processes(struct procfs *procfs, process_fn *visit, void *context);
bool procfs_is_named(const struct abi_scope *scope, const char *comm);

/* Of a process about which nothing is known. */
extern const struct abi_facts procfs_blank_facts;
/* Sets `image` and `forbidden`. The image goes by the program's path, so no file is touched. */
void procfs_read_image(struct abi_facts *facts);

struct procfs_stat {
	struct abi_facts facts;
	uint64_t cpu_ns;
	uint64_t layout; /* differs after an exec; 0 where it is hidden, or has no memory */
};

/* Reads the text of /proc/PID/stat. False for a kernel thread, or text that is not that. */
bool procfs_parse_stat(const char *text, struct procfs_stat *stat);
