/* What optimised code records at each call and check, so that it can fall back to the interpreter.
 */
#pragma once

#include "stack/v8/code.h"

/*
 * The address that tells where in its function optimised code is; or 0. That is `address` itself,
 * but for a frame that was deoptimised during a call: it returns to a stub at the end of the code.
 */
uint64_t v8_code_origin(const struct v8_heap *heap, const struct v8_code *code, uint64_t address,
			bool is_return);

#define V8_NO_OFFSET UINT64_MAX

enum {
	V8_MOST_INLINED = 32,
};

/* Where the interpreter would be in one function. */
struct v8_resume {
	uint64_t shared;
	uint64_t offset; /* in its bytecodes; or V8_NO_OFFSET */
};

/*
 * The function and those inlined into it at an address, outermost first. They are exact at the last
 * byte of a call. Elsewhere they are what the checks before and after the address have in common.
 * Returns how many, which may be 0.
 */
size_t v8_deopt_frames(const struct v8_heap *heap, const struct v8_code *code, uint64_t address,
		       struct v8_resume frames[V8_MOST_INLINED]);
