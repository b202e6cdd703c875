/*
 * Finds the compiled code that holds an address. A function does not always point at the code that
 * runs in its frame: not after a loop was optimised in place, nor after a deoptimisation. So the
 * code's header is searched for, backward from the address.
 */
#pragma once

#include "stack/v8/heap.h"
#include "util/hash.h"

enum v8_tier {
	V8_STUB, /* not a function's, such as a regular expression's */
	V8_BASELINE,
	V8_OPTIMISED,
};

struct v8_code {
	enum v8_tier tier;
	bool maglev; /* it is from the quicker of the two optimising compilers */
	uint64_t start, size;
	uint64_t data;	    /* the bytecodes of baseline code, or the deoptimisation data */
	uint64_t positions; /* its table of bytecode offsets, or of source positions */
	uint64_t shared;    /* the SharedFunctionInfo of optimised code */
};

/* What earlier searches found. A zeroed one is empty. */
struct v8_code_index {
	uint64_t header_map; /* the map that all code starts with, once it has been seen */
	struct hash headers; /* by address */
	struct hash barren;  /* pages with no header before them */
};

bool v8_code_find(const struct v8_heap *heap, struct v8_code_index *index, uint64_t address,
		  struct v8_code *code);
void v8_code_index_clear(struct v8_code_index *index);

/* The BytecodeArray that a SharedFunctionInfo has now, or 0. */
uint64_t v8_bytecodes_of(const struct v8_heap *heap, uint64_t shared);
