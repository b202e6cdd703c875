/* Knows event loops by their frames. */
#pragma once

#include "model/detectors/look.h"

struct loop {
	bool found;
	uint32_t inside; /* locations of the stack that lie inside the innermost of a loop's */
};

/* `stack` may be NULL. */
struct loop loops_find(struct look *look, const struct stack *stack);

/*
 * A child that a handler forked has the frames of the loop and of the request on its stack, but
 * serves neither. True where the parent runs the same program and is one that serves.
 */
bool loops_were_inherited(struct look *look, const struct wait_node *node);
