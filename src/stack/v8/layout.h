/*
 * Where V8 keeps what we read. Node exports much of that as v8dbg_* symbols, for debuggers. What
 * those leave out is listed by release, so a release that is not listed is not read at all.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct v8_release {
	uint8_t major, minor, node;
	/* In a Code object. `start` is 0 where the instructions follow it in the same object. */
	uint8_t code_data, code_positions, code_stream, code_start, code_flags, code_size;
	uint8_t bytecode_positions;
	/* Slots of the deoptimisation data. */
	uint8_t literals, function, inlinings;
	uint8_t safepoints_length; /* where a table of safepoints has it */
	bool wraps_function;	   /* in a SharedFunctionInfoWrapper */
	bool flags_offsets; /* a position's code offset has two flags under it, and no sign */
};

struct v8_layout {
	const struct v8_release *release;
	/* Instance types. */
	uint32_t bytecode_type, code_type, stream_type, shared_type, scope_type, script_type;
	uint32_t baseline_kind;
	/* Offsets, and the slot at which a ScopeInfo's variables start. */
	uint32_t function_shared, shared_name, shared_script, bytecode_data, scope_variables;

	/* The sizes of the bytecodes, for each of three operand widths; none if it was not found.
	 */
	uint8_t bytecode_sizes[3 * 256];
	size_t bytecode_count;
	/* Likewise the count of operands for each opcode of a deoptimisation's translation. */
	uint32_t operand_counts[128];
	size_t opcode_count;
};

extern const struct v8_release v8_releases[];
extern const size_t v8_release_count;

/* NULL for one that is not known. */
const struct v8_release *v8_release_find(uint32_t major, uint32_t minor);

/* Reads the start of a variable by its symbol, and returns its whole size; 0 if there is none. */
typedef size_t v8_symbol_fn(void *context, const char *name, void *out, size_t most);
/* False if a symbol is missing, or pointers are compressed. */
bool v8_layout_read(struct v8_layout *layout, const struct v8_release *release, v8_symbol_fn *read,
		    void *context);
