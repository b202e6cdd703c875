/* V8's tables that lead from an offset in code to a place in a script. */
#pragma once

#include "stack/v8/heap.h"

struct v8_position {
	int32_t offset;	  /* in the script, in UTF-16 units; -1 where unknown */
	int32_t inlining; /* which inlined call it lies in; -1 for none */
};

/* Reads a number of seven bits a byte, and moves on. 0 at the end. */
uint64_t v8_take_varint(const v8_bytes *table, size_t *at);

struct v8_position v8_position_unpack(uint64_t packed);
/* The position of the instruction, or the bytecode, at an offset. */
struct v8_position v8_position_at(const struct v8_layout *layout, const v8_bytes *table,
				  uint64_t offset);

/* Where the prologue of baseline code ends, by its table of offsets. */
uint64_t v8_baseline_body(const v8_bytes *table);
/* The offset of the bytecode that baseline code at `offset` was made from; or -1. */
int64_t v8_baseline_bytecode(const struct v8_layout *layout, const v8_bytes *table,
			     const v8_bytes *bytecodes, uint64_t offset);
