/*
 * A thread's Python frames at the instant of its sample: from BPF's copy, or from the memory of a
 * thread that stands still. The owner fills in the first three fields, and frees the frames.
 */
#pragma once

#include "stack/python/frames.h"
#include "stack/python/threads.h"
#include "stack/walk.h"

struct python_snapshot {
	struct python_threads *threads;
	const struct interp_rounds *rounds;
	uint64_t loop_start; /* _PyEval_EvalFrameDefault, in 3.11 and 3.12 */

	struct python_frames frames; /* not yet named; none for a thread that runs no Python */
	uint64_t state, cframe;
	bool holds_gil;
};

/* False if the frames were caught changing; those read until then are kept. */
bool python_snapshot_take(struct python_snapshot *snapshot, struct walk *walk);
