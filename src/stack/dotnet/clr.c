#include "stack/dotnet/clr.h"

#include <stdlib.h>

#include "util/alloc.h"
#include "util/macros.h"
#include "util/text.h"

enum {
	MOST_BSS_BYTES = 1 << 20,
	FEWEST_GLOBALS = 96,
	LOWEST_GLOBAL = 1 << 20, /* data lies above the library's code */
};

/*
 * From version 9 libcoreclr.so describes most of these in a line of JSON (search its strings for
 * "baseline"). That cannot replace this table: earlier ones have none, 9 leaves out the lookup of
 * code, and single-file programs do not export it. Whatever is reached through these offsets is
 * checked against another structure, so a build that moves one loses frames but misnames none.
 */
static const struct clr_layout layouts[] = {
	{
		.major = 3,
		.has_narrow_globals = true,
		.thread_store_slot = 16,
		.sync_table_slot = 94,
		.store_first_link = 168,
		.link_to_os_id = 200,
		.hijack_to_os_id = 152,
		.thread_os_id = 456,
		.has_range_list = true,
		.module_assembly = 16,
		.module_precompiled = 1216,
		.image_loaded = 88,
		.info_header = 16,
		.entry_buckets = 352,
		.token_bits = 14,
		.dynamic_name = 24,
		.type_row_shift = 16,
		.has_optional_slots = true,
	},
	{
		.major = 5,
		.has_narrow_globals = true,
		.thread_store_slot = 17,
		.sync_table_slot = 93,
		.store_first_link = 160,
		.link_to_os_id = 192,
		.hijack_to_os_id = 144,
		.thread_os_id = 432,
		.has_range_list = true,
		.module_assembly = 16,
		.module_precompiled = 1176,
		.image_loaded = 104,
		.info_header = 8,
		.info_composite = 32,
		.entry_buckets = 392,
		.token_bits = 14,
		.dynamic_name = 24,
		.type_row_shift = 16,
		.has_optional_slots = true,
		.patchpoint_size = 20,
	},
	{
		.major = 6,
		.has_narrow_globals = true,
		.thread_store_slot = 17,
		.sync_table_slot = 93,
		.store_first_link = 160,
		.link_to_os_id = 192,
		.hijack_to_os_id = 144,
		.thread_os_id = 432,
		.has_range_list = true,
		.module_assembly = 16,
		.module_precompiled = 1160,
		.image_loaded = 112,
		.info_header = 8,
		.info_composite = 32,
		.entry_buckets = 416,
		.token_bits = 14,
		.dynamic_name = 24,
		.type_row_shift = 16,
		.has_optional_slots = true,
		.patchpoint_size = 20,
	},
	{
		.major = 7,
		.thread_store_slot = 17,
		.sync_table_slot = 92,
		.store_first_link = 160,
		.link_to_os_id = 192,
		.hijack_to_os_id = 144,
		.thread_os_id = 424,
		.has_range_list = true,
		.module_assembly = 264,
		.module_precompiled = 1184,
		.image_loaded = 112,
		.info_header = 16,
		.info_composite = 40,
		.entry_buckets = 432,
		.token_bits = 13,
		.dynamic_name = 24,
		.type_row_shift = 16,
		.has_optional_slots = true,
		.patchpoint_locals = 8,
		.patchpoint_size = 32,
	},
	{
		.major = 8,
		.thread_store_slot = 16,
		.sync_table_slot = 79,
		.store_first_link = 160,
		.link_to_os_id = 192,
		.hijack_to_os_id = 144,
		.thread_os_id = 424,
		.module_assembly = 272,
		.module_precompiled = 1152,
		.image_loaded = 120,
		.info_header = 16,
		.info_composite = 40,
		.entry_buckets = 448,
		.token_bits = 12,
		.dynamic_name = 24,
		.type_row_shift = 16,
		.has_optional_slots = true,
		.patchpoint_locals = 8,
		.patchpoint_size = 32,
	},
	{
		.major = 9,
		.thread_store_slot = 16,
		.sync_table_slot = 82,
		.store_first_link = 160,
		.link_to_os_id = 184,
		.hijack_to_os_id = 144,
		.thread_os_id = 296,
		.module_assembly = 280,
		.module_precompiled = 984,
		.image_loaded = 120,
		.info_header = 16,
		.info_composite = 40,
		.entry_buckets = 448,
		.token_bits = 12,
		.dynamic_name = 32,
		.type_row_shift = 8,
		.patchpoint_locals = 8,
		.patchpoint_size = 32,
	},
	{
		.major = 10,
		.thread_store_slot = 15,
		.sync_table_slot = 77,
		.store_first_link = 88,
		.link_to_os_id = 184,
		.hijack_to_os_id = 144,
		.module_assembly = 216,
		.module_precompiled = 704,
		.image_loaded = 128,
		.info_header = 16,
		.info_composite = 40,
		.entry_buckets = 376,
		.token_bits = 12,
		.dynamic_name = 32,
		.type_row_shift = 8,
		.patchpoint_locals = 16,
		.patchpoint_size = 40,
		.packs_bounds = true,
	},
};

const struct clr_layout *clr_layout_of(unsigned major)
{
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++)
		if (layouts[i].major == major)
			return &layouts[i];
	return NULL;
}

bool clr_owns_mapping(const struct mapping *mapping)
{
	return text_starts_with(mapping->path, "/memfd:doublemapper");
}

uint64_t clr_global(const struct clr *clr, unsigned slot)
{
	if (!clr->layout->has_narrow_globals)
		return clr_pointer(clr, clr->globals, 8 * slot);

	uint64_t offset = clr_field(clr, clr->globals, 4 * slot, 4);

	return offset ? clr->library + offset : 0;
}

/* It is the first long run of numbers that could all be offsets into the library's data. */
uint64_t clr_find_globals(const struct clr *clr, uint64_t bss, uint64_t size)
{
	size_t count = MIN(size, MOST_BSS_BYTES) / 4, run = 0, i = 0;
	uint32_t *words = xcalloc(count + 1, 4);

	if (memory_read_now(clr->memory, bss, words, 4 * count))
		for (; i < count && run < FEWEST_GLOBALS; i++)
			run = words[i] >= LOWEST_GLOBAL && clr->library + words[i] < bss + size
				      ? run + 1
				      : 0;
	free(words);
	return run == FEWEST_GLOBALS ? bss + 4 * (i - run) : 0;
}
