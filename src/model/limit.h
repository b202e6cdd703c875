/* How near a process is to each limit on creating threads. Strings are interned. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "model/usage.h"

enum limit_kind {
	LIMIT_NONE, /* unknown */
	LIMIT_CGROUP_PIDS,
	LIMIT_NPROC,
	LIMIT_THREADS_MAX,
	LIMIT_PID_MAX,
	LIMIT_MAP_COUNT,
	LIMIT_ADDRESS_SPACE,
	LIMIT_RUNTIME_THREADS, /* Go's own */
	LIMIT_KIND_COUNT,
};

enum {
	LIMIT_NEAR_PERCENT = 80,
};

struct limit {
	enum limit_kind kind;
	int64_t used, max;
	const char *owner;    /* the unit, container, cgroup or user that it is set on; or NULL */
	int64_t time_left_ns; /* at the present growth; -1 where use is not growing */
};

/* What binds every process alike. -1 is unknown. */
struct machine_limits {
	int64_t tasks;
	int64_t threads_max, pid_max, max_map_count;
	bool inner; /* we are in a PID namespace, whose `pid_max` may bind only its own tasks */
};

/* "cgroup-pids", "nproc", ...; NULL for LIMIT_NONE. */
const char *limit_name(enum limit_kind kind);
/* Three letters, for a cell of the table. */
const char *limit_tag(enum limit_kind kind);
/* Such a limit is shared with other processes. */
bool limit_counts_tasks(enum limit_kind kind);
/* Rounded down, so that 100 means full. */
int limit_percent(const struct limit *limit);

/* With no owner. Its kind is LIMIT_NONE where it is unknown or does not bind. */
struct limit limit_of(enum limit_kind kind, const struct usage *usage,
		      const struct machine_limits *machine);
/* The one with the largest share in use. */
struct limit limit_nearest(const struct usage *usage, const struct machine_limits *machine);
/* The one that left no room for a thread with a stack of that size (-1 if unknown), if any did. */
struct limit limit_refusing(const struct usage *usage, const struct machine_limits *machine,
			    int64_t stack_size);
