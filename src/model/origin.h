/*
 * Which frames of a creation matter to a person: the application's, not those of the thread
 * library or the runtime. The frames returned belong to locations, so they last.
 */
#pragma once

#include "model/stack.h"

struct origin {
	/* The start function; for a trampoline, such as std::thread's or a runtime's, `caller`. */
	const struct frame *start;
	/* The innermost frame of the application: the line that asked for the thread. */
	const struct frame *caller;
};

/* Either argument may be NULL, and so may either result. */
struct origin origin_of(const struct location *start, const struct stack *stack);

/* The innermost frame of the application in any thread's stack; NULL if it has none. */
const struct frame *origin_caller(const struct stack *stack);

/*
 * The creator's calls, outermost first: managed ones alone where there are any, and without the
 * C library's start-up frames. Returns how many; the caller frees `*calls`.
 */
size_t origin_calls(const struct stack *stack, const struct frame ***calls);
