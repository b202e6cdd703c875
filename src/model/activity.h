/* What a thread is doing at one look: each has exactly one activity. */
#pragma once

#include <stdbool.h>

enum activity {
	ACTIVITY_UNKNOWN, /* not looked at yet, or from a file that does not say */
	ACTIVITY_CPU,
	ACTIVITY_QUEUED, /* ready, and waiting for a CPU or for its cgroup's quota */
	ACTIVITY_LOCK,
	ACTIVITY_IO,
	ACTIVITY_WAIT, /* for anything else, in the middle of work */
	ACTIVITY_IDLE, /* waiting for work */
	ACTIVITY_STOPPED,
	ACTIVITY_COUNT,
};

/* "cpu", "queued", ...; NULL for ACTIVITY_UNKNOWN. */
const char *activity_name(enum activity activity);
/* ACTIVITY_UNKNOWN if it is no such name. */
enum activity activity_parse(const char *name);

static inline bool activity_is_runnable(enum activity activity)
{
	return activity == ACTIVITY_CPU || activity == ACTIVITY_QUEUED;
}
