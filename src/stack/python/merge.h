/*
 * Puts Python's frames among the native ones: each goes in as a callee of the run of the
 * interpreter's loop that executes it. The owner fills in the struct.
 */
#pragma once

#include "stack/python/frames.h"
#include "stack/walk.h"

struct python_merger {
	struct python_heap *heap;
	struct python_range loop[2];  /* _PyEval_EvalFrameDefault and its cold part, until 3.12 */
	struct python_range greenlet; /* that extension's code */
};

/* `cframe` is the thread's, from 3.10 to 3.12. False if the C stack contradicts the frames. */
bool python_merge(const struct python_merger *merger, const struct python_frames *frames,
		  uint64_t cframe, struct walk *walk);
