/* How near a process is to each limit on creating threads. Strings are interned. */
#pragma once

#include <stdint.h>

enum limit_kind {
	LIMIT_NONE, /* unknown */
	LIMIT_CGROUP_PIDS,
	LIMIT_NPROC,
	LIMIT_THREADS_MAX,
	LIMIT_PID_MAX,
	LIMIT_MAP_COUNT,
	LIMIT_ADDRESS_SPACE,
};

struct limit {
	enum limit_kind kind;
	int64_t used, max;
	const char *owner;    /* the unit, container, cgroup or user that it is set on; or NULL */
	int64_t time_left_ns; /* at the present growth; -1 where use is not growing */
};
