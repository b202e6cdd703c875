/*
 * Which frames matter to a person: the application's, not those of the runtime or of a library.
 * The frames returned belong to locations, so they last. Any thread may call.
 */
#pragma once

#include "model/stack.h"

/* How likely a frame is to be one that its reader can change. */
enum standing {
	STANDING_RUNTIME, /* the kernel, the language's own library, or a wrapper of threads */
	STANDING_LIBRARY, /* someone else's package, or code without a name */
	STANDING_APPLICATION,
	STANDING_CHOSEN, /* the user has said that it is the application's */
};

/*
 * Overrules the guess for frames whose name, file or module starts with `prefix`, which may hold
 * shell wildcards: "com.acme.", "/srv/shop/". The latest that fits decides.
 */
void origin_add_application(const char *prefix);
void origin_add_library(const char *prefix);

/* The frame's strings must be interned, as those of a location are. */
enum standing origin_standing(const struct frame *frame);

static inline bool origin_is_application(const struct frame *frame)
{
	return origin_standing(frame) >= STANDING_APPLICATION;
}

/* The innermost frame of the application in any thread's stack; NULL if it has none. */
const struct frame *origin_caller(const struct stack *stack);
/* That, or else the innermost named frame of a library, or else of the runtime; or NULL. */
const struct frame *origin_nearest(const struct stack *stack);
/* The named frame that origin_nearest() calls, such as getConnection; or NULL. */
const struct frame *origin_callee(const struct stack *stack);

/* Of a creation. */
struct origin {
	/* The start function; for a trampoline, such as std::thread's or a runtime's, `caller`. */
	const struct frame *start;
	/* The innermost frame of the application: the line that asked for the thread. */
	const struct frame *caller;
};

/* Either argument may be NULL, and so may either result. */
struct origin origin_of(const struct location *start, const struct stack *stack);

/*
 * The creator's calls, outermost first: managed ones alone where there are any, and without the
 * C library's start-up frames. Returns how many; the caller frees `*calls`.
 */
size_t origin_calls(const struct stack *stack, const struct frame ***calls);
