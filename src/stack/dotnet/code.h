/* From an address to the managed code that holds it, compiled at run time or beforehand. */
#pragma once

#include "stack/dotnet/clr.h"

/* A RangeSection: a heap of the JIT's, a ReadyToRun image, or a block of stubs. */
struct code_range {
	uint64_t start, end;
	uint32_t flags, padding;
	uint64_t manager, module, heap;
};

enum {
	CODE_RANGE_COLLECTIBLE = 1, /* its code can be freed, and other code put there */
	CODE_RANGE_HEAP = 2,
};

/* A RUNTIME_FUNCTION, in offsets from the start of its range. */
struct code_function {
	uint32_t start, end, unwind_info;
};

struct code {
	uint64_t method;     /* its MethodDesc */
	uint64_t start, end; /* from the method's entry to the end of the part that was asked for */
	/* Where that part starts. Handlers of exceptions (funclets) are parts of their own. */
	uint64_t part;
	uint64_t unwind_info; /* that part's */
	uint64_t debug_info;  /* or 0 */
	bool precompiled;
};

enum code_result {
	CODE_METHOD,
	CODE_STUB,	 /* or a method that is not complete yet */
	CODE_UNREADABLE, /* the runtime's structures are not as they should be */
};

/* False if the address is none of the runtime's. */
bool code_find_range(const struct clr *clr, uint64_t address, struct code_range *range);
enum code_result code_find(const struct clr *clr, const struct code_range *range, uint64_t address,
			   struct code *code);

/* For each kind of code. */

/* Fills in the part that holds the address, from a sorted array of code_function; or gives -1. */
int64_t code_find_part(struct span functions, const struct code_range *range, uint64_t address,
		       struct code *code);
enum code_result jitted_find(const struct clr *clr, const struct code_range *range,
			     uint64_t address, struct code *code);
enum code_result precompiled_find(const struct clr *clr, const struct code_range *range,
				  uint64_t address, struct code *code);
