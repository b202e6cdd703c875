/*
 * One process's CoreCLR, the runtime of .NET: where its structures lie. They are those of x86-64.
 * Offsets that are the same in every supported version stand beside the code that uses them.
 */
#pragma once

#include "proc/maps.h"
#include "stack/dotnet/span.h"

/* What differs between major versions. Fields are offsets in bytes unless they say otherwise. */
struct clr_layout {
	unsigned major;

	unsigned thread_store_slot; /* an index into g_dacTable */
	unsigned store_first_link;  /* ThreadStore::m_ThreadList */
	unsigned link_to_os_id;	    /* from Thread::m_Link to m_OSThreadId */

	unsigned module_assembly;    /* Module::m_pPEAssembly */
	unsigned module_precompiled; /* Module::m_pReadyToRunInfo */
	unsigned image_loaded;	     /* PEImage::m_pLayouts[IMAGE_LOADED] */
	unsigned entry_buckets;	     /* ReadyToRunInfo::m_entryPointToMethodDescMap.m_rgBuckets */

	unsigned dynamic_name;	 /* DynamicMethodDesc::m_pszMethodName */
	unsigned type_row_shift; /* in bits, within MethodTable::m_dwFlags2 */
	bool has_optional_slots; /* a MethodTable names its module in a slot that may be absent */

	unsigned patchpoint_locals; /* PatchpointInfo::m_numberOfLocals */
	bool packs_bounds;	    /* native-to-IL maps are bit fields, and not nibbles */
};

struct clr {
	struct memory *memory;
	const struct clr_layout *layout;
	uint64_t globals; /* g_dacTable: the addresses of the runtime's global variables */
};

/* NULL for a version that cannot be read. */
const struct clr_layout *clr_layout_of(unsigned major);

/* Whether this is memory in which the runtime writes code, unless W^X is turned off. */
bool clr_owns_mapping(const struct mapping *mapping);

/* The address of a global variable; 0 until the runtime has started. */
static inline uint64_t clr_global(const struct clr *clr, unsigned slot)
{
	return memory_u64(clr->memory, clr->globals + 8 * slot);
}

static inline uint64_t clr_pointer(const struct clr *clr, uint64_t object, uint64_t offset)
{
	return object ? memory_u64(clr->memory, object + offset) : 0;
}

static inline struct span clr_span(const struct clr *clr, uint64_t address, uint64_t size)
{
	return (struct span){ clr->memory, address, address ? size : 0 };
}

/* A field of up to 8 bytes; 0 where it cannot be read. */
static inline uint64_t clr_field(const struct clr *clr, uint64_t object, uint64_t offset,
				 size_t width)
{
	return span_number(clr_span(clr, object, UINT64_MAX), offset, width);
}
