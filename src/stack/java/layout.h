/*
 * Where things lie in one build of HotSpot, as told by the gHotSpotVM* tables that libjvm exports
 * for debuggers. Plain data, which the caller owns.
 */
#pragma once

#include "proc/memory.h"

#define JAVA_ABSENT UINT64_MAX

/* Each member is an offset, a size or, if it ends in _at, a variable's address; or JAVA_ABSENT. */

struct java_zgc_layout {
	uint64_t globals_at, offset_mask, weak_bad_mask, load_bad_mask;
	uint64_t heap, heap_size, heap_allocator, heap_pages, heap_table, table_map;
	uint64_t forwarding_size, page_start, alignment, entries;
};

struct java_layout {
	uint64_t major_version_at, description_at, thread_count_at;
	uint64_t flags_at, flag_count_at, flag_size, flag_name, flag_address;

	uint64_t heap_at, heaps_at, list_length, list_data;
	uint64_t heap_memory, heap_segments, heap_shift, space_low, space_high;
	uint64_t block_size, block_used;
	uint64_t blob_name, blob_size, blob_frame_size, blob_code, blob_code_offset;
	uint64_t blob_data_offset, blob_mutable_data, blob_relocation_size;

	uint64_t compiled_method, compiled_id, compiled_original_pc;
	uint64_t deopt, deopt_offset, deopt_handle, deopt_handle_offset;
	uint64_t immutable_data, metadata_offset, pcs_offset, dependencies_offset;
	uint64_t scopes, scopes_offset;
	uint64_t pc_size, pc_offset, pc_scope;

	uint64_t interpreter_at, queue_buffer, queue_end, codelet_size, codelet_description;
	uint64_t call_return_at, wrapper_anchor, anchor_sp, anchor_pc, anchor_fp;

	uint64_t method_body, body_size, body_pool, body_flags, body_code_size, body_name;
	uint64_t pool_size, pool_holder, pool_length, pool_source;
	uint64_t symbol_length, symbol_text;
	uint64_t class_name, class_super, class_layout, class_pool, class_source;
	uint64_t class_fields, class_field_count, class_field_stream, array_data;
	uint64_t class_mirror, class_loader, class_next, loader_classes;

	uint64_t oop_base_at, oop_shift_at, class_base_at, class_shift_at;
	uint64_t string_class_at, thread_class_at, class_class_at, mirror_class_at;
	uint64_t collector_at, collection_count;
	struct java_zgc_layout z, x;

	uint64_t first_thread_at, thread_next, threads_at, threads_length, threads_data;
	uint64_t thread_object, thread_os, thread_anchor, os_thread_id, handle_object;
	uint64_t thread_virtual, thread_stack_base, thread_stack_size;

	uint64_t thread_entering, thread_waiting, thread_owner_id;
	uint64_t thread_lock_stack, lock_stack_top, lock_stack_base;
	uint64_t monitor_object, monitor_owner, monitor_stack_locker;
};

static inline bool java_has(uint64_t item)
{
	return item != JAVA_ABSENT;
}

/* The address of a symbol of libjvm, or 0. */
typedef uint64_t java_symbol_fn(void *context, const char *name);

/* False while the tables cannot be read, as before the library has been relocated. */
bool java_layout_read(struct java_layout *layout, struct memory *memory, java_symbol_fn *symbol,
		      void *context);
/* HotSpot's name for something that is needed and absent, or NULL. */
const char *java_layout_lack(const struct java_layout *layout);
