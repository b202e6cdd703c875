/* The census of spawns.h, taken from /proc, for users who may not load BPF. It leaves limits out.
 */
#pragma once

#include "probe/spawns.h"

struct procfs;

/* `cgroup` is the directory that `scope` names, or NULL; it must outlive the result. */
struct procfs *procfs_new(const struct abi_scope *scope, const char *cgroup);
void procfs_free(struct procfs *procfs);

void procfs_invite(struct procfs *procfs, pid_t pid, bool on);
bool procfs_census(struct procfs *procfs, census_fn *visit, void *context);

/* Reads the text of /proc/PID/stat. False for a kernel thread, or text that is not that. */
bool procfs_parse_stat(const char *text, struct abi_facts *facts);
