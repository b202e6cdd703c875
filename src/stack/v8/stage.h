/* How far compiled code has built its frame, at the instruction where it was interrupted. */
#pragma once

#include "stack/v8/code.h"

enum v8_stage {
	V8_FRAMED,
	V8_BARE,   /* the return address is where the call left it */
	V8_PUSHED, /* and the caller's frame pointer has been pushed */
	V8_POPPED, /* the return address has been moved to a register */
};

/* For V8_POPPED, `holder` is set to that register's DWARF number. */
enum v8_stage v8_stage_at(const struct v8_heap *heap, const struct v8_code *code, uint64_t pc,
			  int *holder);
