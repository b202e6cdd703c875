/* A profile's threads in the form of a live process's, for the Threads tab to show either. */
#pragma once

#include "model/process.h"
#include "model/timeline.h"

/* The instant that the `since_ns` of such threads count back from. */
#define SAMPLED_THREADS_NOW (UINT64_MAX / 2)

/*
 * Each thread has the stack in which it spent most of the range, an idle one only if it has no
 * other, and has been there for that long. `range` is NULL for the whole profile. The caller frees
 * the result with process_free().
 */
struct process *sampled_threads(const struct profile *profile, const struct timeline_range *range,
				struct idle_rules *rules);
