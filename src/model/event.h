/*
 * One creation, as `snoop` prints it. A plain value: what it points to outlives the monitor's use.
 */
#pragma once

#include <sys/types.h>

#include "model/origin.h"

struct spawn_event {
	/* If not 0, this stands for so many undelivered events, and has only a time. */
	uint64_t lost;
	uint64_t time_ns;
	uint64_t process_id; /* of its row; 0 where it has none yet */
	pid_t pid, parent_tid;
	pid_t tid; /* 0 for a failure */
	int error; /* errno, or 0 */
	char comm[16];
	uint64_t start_address; /* 0 where unknown */
	struct origin origin;
	int64_t latency_ns, stack_size; /* -1 where unknown */
};
