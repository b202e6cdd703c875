/*
 * Names a position in a code object, and remembers the code. The interpreter may free a code
 * object and make another at its address, so what is remembered is checked once in each round;
 * it is trusted only where the process can no longer be read. A zeroed cache is empty.
 */
#pragma once

#include "stack/interp.h"
#include "stack/python/object.h"

struct python_codes {
	struct hash by_address;
	size_t bytes;
	struct interp_rounds rounds;
};

/* What a frame says of where it stands. */
struct python_position {
	uint64_t code;
	uint64_t instruction;	 /* an address; before 3.11, f_lasti */
	uint32_t bytecode_index; /* which thread's copy of the bytecode */
	uint32_t first_line;	 /* that the code had when the frame was read; 0 if not noted */
	bool in_generator;
};

/* In bytes from the start of the bytecode; one unit before it, until the frame has run. */
int64_t python_code_offset(struct python_heap *heap, const struct python_position *position);

enum python_naming {
	PYTHON_NAMED,
	PYTHON_UNSTARTED, /* still setting itself up: tracebacks leave such a frame out */
	PYTHON_INVALID,
};

enum python_naming python_code_locate(struct python_codes *codes, struct python_heap *heap,
				      const struct python_position *position,
				      const struct location **location);
void python_codes_free(struct python_codes *codes);
