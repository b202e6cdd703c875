/* What a process uses of each thing that can stop a creation, at one instant. -1 is unknown. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#define USAGE_UNLIMITED INT64_MAX

struct usage {
	uid_t uid;	       /* real */
	int64_t threads;       /* as the kernel counts them: with a main thread that has exited */
	int64_t user_tasks;    /* the user's, machine-wide */
	int64_t nproc_max;     /* RLIMIT_NPROC; unlimited for those whom it does not bind */
	int64_t address_space; /* bytes */
	int64_t address_space_max;
	int64_t map_count;
	int64_t runtime_threads_max; /* a runtime's own limit, as Go has */
	/* The ids in use in its PID namespace, and that one's own pid_max, from Linux 6.14. */
	int64_t namespace_pids, namespace_pid_max;
	/* The cgroup with the fullest pids.max, from the process's own upward. */
	int64_t cgroup_tasks, cgroup_max;
	uint64_t cgroup_id;	/* inode of its directory; 0 where none has a limit */
	uint64_t own_cgroup_id; /* the same for the process's own, in the pids hierarchy */
};

static const struct usage usage_unknown = { (uid_t)-1, -1, -1, -1, -1, -1, -1,
					    -1,	       -1, -1, -1, -1, 0,  0 };
