/* Finds processes and threads in /proc. Ids are ours, unless they are called a task's own. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "util/vec.h"

typedef VEC(pid_t) pid_vec;

struct task_ids {
	pid_t pid, tid;
	pid_t own_tid, own_group; /* in its own PID namespace */
	bool ended;
};

/* These append. */
void tasks_list_processes(pid_vec *pids);
void tasks_list_threads(pid_t pid, pid_vec *tids);
/* Those of all its threads. */
void tasks_list_children(pid_t pid, pid_vec *children);

bool tasks_read_ids(pid_t tid, struct task_ids *ids);
void tasks_parse_ids(const char *status, struct task_ids *ids);
/* The inode of a thread's namespace, such as "net" or "pid"; 0 if it cannot be read. */
uint64_t tasks_namespace(pid_t tid, const char *kind);
/* Finds the thread that has this id in the PID namespace of `neighbour`. It may search all. */
bool tasks_find_own(pid_t neighbour, pid_t own_tid, struct task_ids *ids);
