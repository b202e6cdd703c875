#include "stack/dotnet/code.h"

enum {
	RANGES_SLOT = 0,
	/* Five levels of 256 pointers lead to a list for each 128 KB of addresses. */
	TOP_SHIFT = 49,
	BOTTOM_SHIFT = 17,
	MOST_FRAGMENTS = 256,

	MOST_LISTED_RANGES = 4096,
	LISTED_PRECOMPILED = 4,
};

struct fragment {
	uint64_t next, start, end, range;
};

/* A RangeSection up to version 7. The list runs from the highest address to the lowest. */
struct listed_range {
	uint64_t start, end, manager, next, last_used;
	uint32_t flags, padding;
	uint64_t heap_or_module;
};

/* The lowest bit of these pointers marks what may be freed. */
static uint64_t untagged(uint64_t pointer)
{
	return pointer & ~UINT64_C(1);
}

static bool find_in_list(const struct clr *clr, uint64_t address, struct code_range *range)
{
	struct listed_range listed = { .next = clr_pointer(clr, clr_global(clr, RANGES_SLOT), 0) };

	for (unsigned i = 0; listed.next && i < MOST_LISTED_RANGES; i++) {
		uint64_t previous = i ? listed.start : UINT64_MAX;

		if (!memory_read(clr->memory, listed.next, &listed, sizeof(listed)) ||
		    listed.start >= previous)
			return false;
		if (address < listed.start)
			continue;
		*range = (struct code_range){ .start = listed.start,
					      .end = listed.end,
					      .flags = listed.flags };
		if (listed.flags & CODE_RANGE_HEAP)
			range->heap = listed.heap_or_module;
		else if (listed.flags & LISTED_PRECOMPILED)
			range->module = listed.heap_or_module;
		return address < listed.end;
	}
	return false;
}

static bool find_in_map(const struct clr *clr, uint64_t address, struct code_range *range)
{
	uint64_t node = clr_global(clr, RANGES_SLOT);
	struct fragment fragment;

	for (int shift = TOP_SHIFT; shift >= BOTTOM_SHIFT; shift -= 8)
		node = untagged(clr_pointer(clr, node, 8 * (address >> shift & 0xff)));

	for (unsigned i = 0; node && i < MOST_FRAGMENTS; i++, node = untagged(fragment.next)) {
		if (!memory_read(clr->memory, node, &fragment, sizeof(fragment)))
			return false;
		if (fragment.start <= address && address < fragment.end)
			return memory_read(clr->memory, fragment.range, range, sizeof(*range)) &&
			       range->start <= address && address < range->end;
	}
	return false;
}

bool code_find_range(const struct clr *clr, uint64_t address, struct code_range *range)
{
	return clr->layout->has_range_list ? find_in_list(clr, address, range)
					   : find_in_map(clr, address, range);
}

enum code_result code_find(const struct clr *clr, const struct code_range *range, uint64_t address,
			   struct code *code)
{
	*code = (struct code){ 0 };
	if (range->flags & CODE_RANGE_HEAP)
		return jitted_find(clr, range, address, code);
	return range->module ? precompiled_find(clr, range, address, code) : CODE_STUB;
}

int64_t code_find_part(struct span functions, const struct code_range *range, uint64_t address,
		       struct code *code)
{
	uint64_t offset = address - range->start;
	struct code_function function;
	uint64_t low = 0, high = functions.size / sizeof(function);

	while (low < high) {
		uint64_t middle = low + (high - low) / 2;

		if (!span_read(functions, middle * sizeof(function), &function, sizeof(function)))
			break;
		if (offset < function.start) {
			high = middle;
		} else if (offset >= function.end) {
			low = middle + 1;
		} else {
			code->part = range->start + function.start;
			code->end = range->start + function.end;
			code->unwind_info = range->start + function.unwind_info;
			return (int64_t)middle;
		}
	}
	return -1;
}
