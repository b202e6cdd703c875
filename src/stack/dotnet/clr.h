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
	unsigned sync_table_slot;   /* another */
	unsigned store_first_link;  /* ThreadStore::m_ThreadList */
	unsigned link_to_os_id;	    /* from Thread::m_Link to m_OSThreadId */
	unsigned hijack_to_os_id;   /* from Thread::m_pvHJRetAddr to the same */
	unsigned thread_os_id;	    /* from the Thread's start; 0 if locks hold managed ids */

	unsigned module_assembly;    /* Module::m_pPEAssembly */
	unsigned module_precompiled; /* Module::m_pReadyToRunInfo */
	unsigned image_loaded;	     /* PEImage::m_pLayouts[IMAGE_LOADED] */
	unsigned info_header;	     /* ReadyToRunInfo::m_pHeader */
	unsigned info_composite;     /* ReadyToRunInfo::m_pCompositeInfo; 0 if it has none */
	unsigned entry_buckets;	     /* ReadyToRunInfo::m_entryPointToMethodDescMap.m_rgBuckets */

	unsigned token_bits;	 /* how much of its token a MethodDesc holds */
	unsigned dynamic_name;	 /* DynamicMethodDesc::m_pszMethodName */
	unsigned type_row_shift; /* in bits, within MethodTable::m_dwFlags2 */

	unsigned patchpoint_locals; /* PatchpointInfo::m_numberOfLocals */
	unsigned patchpoint_size;   /* without its array; 0 if debug information has no flags */

	bool has_narrow_globals; /* g_dacTable holds 32-bit offsets into the library */
	bool has_range_list;	 /* ranges of code are in a list, and not in a map */
	bool has_optional_slots; /* a MethodTable names its module in a slot that may be absent */
	bool packs_bounds;	 /* native-to-IL maps are bit fields, and not nibbles */
};

struct clr {
	struct memory *memory;
	const struct clr_layout *layout;
	uint64_t globals; /* g_dacTable: where the runtime's global variables are; or 0 */
	uint64_t library; /* the address of the runtime's ELF header */
};

/* NULL for a version that cannot be read. */
const struct clr_layout *clr_layout_of(unsigned major);

/* Whether this is memory in which the runtime writes code, unless W^X is turned off. */
bool clr_owns_mapping(const struct mapping *mapping);

/* The address of a global variable; 0 until the runtime has started. */
uint64_t clr_global(const struct clr *clr, unsigned slot);
/* Finds g_dacTable in the .bss of version 3, which does not export it. 0 until it is filled in. */
uint64_t clr_find_globals(const struct clr *clr, uint64_t bss, uint64_t size);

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
