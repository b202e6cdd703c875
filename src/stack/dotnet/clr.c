#include "stack/dotnet/clr.h"

#include "util/macros.h"
#include "util/text.h"

/*
 * From version 9 libcoreclr.so describes most of these in a line of JSON (search its strings for
 * "baseline"). That cannot replace this table: 8 has none, 9 leaves out the lookup of code, and
 * single-file programs do not export it. Whatever is reached through these offsets is checked
 * against another structure, so a build that moves one loses frames but misnames none.
 */
static const struct clr_layout layouts[] = {
	{
		.major = 8,
		.thread_store_slot = 16,
		.store_first_link = 160,
		.link_to_os_id = 192,
		.module_assembly = 272,
		.module_precompiled = 1152,
		.image_loaded = 120,
		.entry_buckets = 448,
		.dynamic_name = 24,
		.type_row_shift = 16,
		.has_optional_slots = true,
		.patchpoint_locals = 8,
	},
	{
		.major = 9,
		.thread_store_slot = 16,
		.store_first_link = 160,
		.link_to_os_id = 184,
		.module_assembly = 280,
		.module_precompiled = 984,
		.image_loaded = 120,
		.entry_buckets = 448,
		.dynamic_name = 32,
		.type_row_shift = 8,
		.patchpoint_locals = 8,
	},
	{
		.major = 10,
		.thread_store_slot = 15,
		.store_first_link = 88,
		.link_to_os_id = 184,
		.module_assembly = 216,
		.module_precompiled = 704,
		.image_loaded = 128,
		.entry_buckets = 376,
		.dynamic_name = 32,
		.type_row_shift = 8,
		.patchpoint_locals = 16,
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
