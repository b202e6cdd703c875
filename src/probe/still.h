/* Copies the top of a sleeping thread's stack, for both kinds of sampler. */
#pragma once

#include "probe/sample.h"

struct still_stack {
	uint8_t bytes[8 * 1024]; /* the walker reads on from there if it must */
};

/*
 * Sets the sample's stack from its `tid` and stack pointer. `top` is where that stack ends, or 0.
 * False, with errno set, if the thread's memory cannot be read at all.
 */
bool still_copy_stack(struct still_stack *copy, uint64_t top, struct raw_sample *sample);
