/* What optimised code records at each call, so that it can fall back to the interpreter. */
#pragma once

#include "stack/v8/code.h"

/*
 * The address that tells where in its function optimised code is; or 0. That is `address` itself,
 * but for a frame that was deoptimised during a call: it returns to a stub at the end of the code.
 */
uint64_t v8_code_origin(const struct v8_heap *heap, const struct v8_code *code, uint64_t address,
			bool is_return);

/* Where the interpreter would be in one function. */
struct v8_resume {
	uint64_t shared;
	uint64_t offset; /* in its bytecodes */
};

/*
 * The function and those inlined into it, outermost first, at the call that ends just after
 * `address`. Returns how many; 0 if there is no such call, or they cannot be read.
 */
size_t v8_deopt_frames(const struct v8_heap *heap, const struct v8_code *code, uint64_t address,
		       struct v8_resume *frames, size_t most);
