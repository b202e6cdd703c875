/* Where each version of CPython keeps the fields that are read. Layouts are plain values. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "proc/memory.h"

enum {
	PYTHON_2 = -1, /* the `minor` of 2.7, which so comes before that of every Python 3 */
};

struct python_range {
	uint64_t start, size;
};

static inline bool python_range_holds(const struct python_range *range, uint64_t address)
{
	return address - range->start < range->size;
}

/* The variables from which all else is reached. */
struct python_roots {
	uint64_t runtime; /* _PyRuntime; before 3.7, the head of the list of interpreters */

	/* Before 3.7; else 0. */
	uint64_t current;		 /* _PyThreadState_Current */
	struct python_range gil_statics; /* 3.6: where the GIL's unnamed variables lie */
	uint64_t gil_semaphore;		 /* 2.7: the pointer to the semaphore that is the GIL */
};

/* Offsets in bytes, unless they say otherwise. A field that a version lacks is 0. */
struct python_offsets {
	/* _PyRuntime. From 3.12 the GIL is the main interpreter's, which moves between releases. */
	int32_t runtime_interpreters, runtime_gil, runtime_main_thread;

	/* PyInterpreterState, and its parts. */
	int32_t interp_next, interp_threads, interp_modules, interp_gil, interp_gc;
	int32_t gc_generations, gc_frozen;
	int32_t gil_size, gil_holder;

	/* PyThreadState. The top frame is in it, or in a CFrame on the C stack. */
	int32_t thread_next, thread_interp, thread_id, thread_frame, thread_cframe;
	int32_t cframe_frame, cframe_previous;

	/* A frame is a PyFrameObject until 3.10, and then an _PyInterpreterFrame. */
	int32_t frame_object_size, frame_object_frame;
	int32_t frame_code, frame_previous, frame_position, frame_owner, frame_bytecode_index;
	/* Its stack of values: `top` is a pointer where `values` is absent, and else a count. */
	int32_t frame_values, frame_top, frame_state;
	int32_t frame_locals;
	/* Until 3.10: the pointer to its first value, and its stack of exception handlers. */
	int32_t frame_stack, frame_blocks, frame_block_count;

	/* PyCodeObject. From 3.11 the bytecode starts at `code_size`. */
	int32_t code_size, code_name, code_file, code_first_line, code_lines;
	int32_t code_first_traceable, code_version, code_bytecodes;
	int32_t code_handlers, code_locals;

	/* Generators and coroutines. States below `state_executing` are those of waiting. */
	int32_t generator_frame, generator_state, state_created, state_executing;

	int32_t object_size, object_type, object_dict;
	int32_t type_name, type_size, type_flags, type_base, type_dict_offset, type_keys;
	int32_t bytes_data, builtin_self;
	int32_t string_state, string_kind_bit, string_ascii_size, string_compact_size;
	int32_t dict_keys, dict_values, values_items, keys_count, keys_indices;
	int32_t dict_mask, dict_table; /* 2.7 */
	int32_t set_mask, set_table;
};

struct python_layout {
	int minor;
	bool free_threaded;
	struct python_offsets offsets;
	/* From 3.13: where in _Py_DebugOffsets the runtime gives its own value of each offset. */
	struct python_offsets published;
};

/* By version; the last has `minor` 0. */
extern const struct python_layout python_layouts[];

/*
 * The layout of CPython 3.`minor` whose _PyRuntime is at `runtime`: the table's, overridden by
 * what the runtime publishes. False if there is no table, or what is published makes no sense.
 */
bool python_layout_choose(struct python_layout *layout, int minor, struct memory *memory,
			  uint64_t runtime);
