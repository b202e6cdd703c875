/* Finds code that the JIT has compiled. */
#include "stack/dotnet/code.h"

enum {
	/* HeapList */
	HEAP_MAP_BASE = 32,
	HEAP_MAP = 40,

	/* RealCodeHeader */
	HEADER_DEBUG_INFO = 0,
	HEADER_METHOD = 24,
	HEADER_PART_COUNT = 32,
	HEADER_PARTS = 36,
	LAST_STUB_KIND = 15, /* a block of stubs has a small number in place of a header */

	BYTES_PER_NIBBLE = 32,
	BYTES_PER_WORD = 8 * BYTES_PER_NIBBLE,
	MOST_WORDS = 1 << 14, /* a method of 4 MB */
};

/* The last start at or before `offset` that one word of the map records, or -1. */
static int64_t start_in_word(uint32_t word, uint64_t word_offset, uint64_t offset)
{
	/* From version 10, a word that lies wholly within a method points at its start. */
	if ((word & 15) > 8)
		return (word & ~15U) + 4 * ((word & 15) - 9);

	/* Each nibble, from the top: 0, or 1 plus the start's place in its 32 bytes, in fours. */
	for (int i = 7; word; i--, word >>= 4) {
		uint64_t start = word_offset + i * BYTES_PER_NIBBLE + 4 * (uint64_t)(word & 15) - 4;

		if (word & 15 && start <= offset)
			return (int64_t)start;
	}
	return -1;
}

static uint64_t find_start(const struct clr *clr, uint64_t heap, uint64_t address)
{
	uint64_t base = clr_pointer(clr, heap, HEAP_MAP_BASE);
	uint64_t map = clr_pointer(clr, heap, HEAP_MAP);
	uint64_t offset = address - base, last = offset / BYTES_PER_WORD;

	for (uint64_t back = 0; back <= last && back < MOST_WORDS; back++) {
		uint64_t index = last - back;
		int64_t start;
		uint32_t word;

		if (!memory_read(clr->memory, map + 4 * index, &word, sizeof(word)))
			break;
		start = start_in_word(word, index * BYTES_PER_WORD, offset);
		if (start >= 0)
			return base + start;
	}
	return 0;
}

enum code_result jitted_find(const struct clr *clr, const struct code_range *range,
			     uint64_t address, struct code *code)
{
	uint64_t start = find_start(clr, range->heap, address);
	uint64_t header = start ? memory_u64(clr->memory, start - 8) : 0;
	struct span parts;

	if (header <= LAST_STUB_KIND)
		return CODE_STUB;
	parts = clr_span(clr, header + HEADER_PARTS,
			 clr_field(clr, header, HEADER_PART_COUNT, 4) *
				 sizeof(struct code_function));
	if (range->start + span_number(parts, 0, 4) != start ||
	    code_find_part(parts, range, address, code) < 0)
		return CODE_STUB;
	code->start = start;
	code->method = clr_pointer(clr, header, HEADER_METHOD);
	code->debug_info = clr_pointer(clr, header, HEADER_DEBUG_INFO);
	return CODE_METHOD;
}
