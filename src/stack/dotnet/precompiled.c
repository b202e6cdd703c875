/* Finds code that was compiled beforehand, into a ReadyToRun image. */
#include "stack/dotnet/code.h"

#include "util/macros.h"

enum {
	INFO_MODULE = 0, /* of a ReadyToRunInfo */

	/* READYTORUN_HEADER */
	SIGNATURE = 0x525452, /* "RTR" */
	HEADER_SECTION_COUNT = 12,
	HEADER_SECTIONS = 16,
	MOST_SECTIONS = 64,

	SECTION_FUNCTIONS = 102,
	SECTION_DEBUG_INFO = 105,
	SECTION_HOT_COLD_MAP = 120,

	MOST_FUNCLETS = 256,
	MOST_PROBES = 64,
	ARRAY_BLOCK = 16,
};

/* Of a HashMap. The first in its array is no bucket, and starts with their number. */
struct bucket {
	uint64_t keys[4], values[4];
};

/* In a bucket's first value: keys that belong here may have gone further. */
#define COLLISION (UINT64_C(1) << 63)

static struct span find_section(const struct clr *clr, const struct code_range *range,
				uint64_t header, uint32_t type)
{
	uint32_t count = clr_field(clr, header, HEADER_SECTION_COUNT, 4);
	struct {
		uint32_t type, address, size;
	} section;

	for (uint32_t i = 0; i < MIN(count, MOST_SECTIONS); i++)
		if (memory_read(clr->memory, header + HEADER_SECTIONS + i * sizeof(section),
				&section, sizeof(section)) &&
		    section.type == type)
			return span_part(clr_span(clr, range->start, range->end - range->start),
					 section.address, section.size);
	return (struct span){ 0 };
}

/*
 * The MethodDesc whose code starts at `entry`, or 0 in `method` if none does. A method that is
 * missed would be taken for a funclet of the one before, so cached pages will not do.
 */
static bool find_entry(const struct clr *clr, uint64_t info, uint64_t entry, uint64_t *method)
{
	uint32_t count, seed = entry >> 2;
	struct bucket bucket;
	uint64_t buckets;

	if (!memory_read_now(clr->memory, info + clr->layout->entry_buckets, &buckets, 8) ||
	    !memory_read_now(clr->memory, buckets, &count, sizeof(count)) || count < 2)
		return false;
	*method = 0;
	for (unsigned probe = 0; probe < MOST_PROBES; probe++) {
		if (!memory_read_now(clr->memory, buckets + sizeof(bucket) * (1 + seed % count),
				     &bucket, sizeof(bucket)))
			return false;
		for (size_t i = 0; i < ARRAY_SIZE(bucket.keys); i++)
			if (bucket.keys[i] == entry)
				*method = bucket.values[i] << 1;
		if (*method || !(bucket.values[0] & COLLISION))
			return true;
		seed += 1 + ((uint32_t)(entry >> 5) + 1) % (count - 1);
	}
	return false;
}

/* The integers of the native format: the number of low bits set is that of the bytes to come. */
static uint32_t take_unsigned(struct span_cursor *cursor)
{
	uint32_t first = span_take(cursor, 1);
	unsigned more = __builtin_ctz(~first);

	if (more >= 4)
		return span_take(cursor, 4);
	return (more ? first | span_take(cursor, more) << 8 : first) >> (more + 1);
}

/* Moves to an element of a sparse NativeArray, which has a binary tree for each 16 of them. */
static bool seek_element(struct span_cursor *cursor, uint32_t index)
{
	uint32_t header = take_unsigned(cursor);
	unsigned width = 1U << MIN(header & 3, 2);

	if (index >= header >> 2)
		return false;
	cursor->at += span_number(cursor->span, cursor->at + width * (index / ARRAY_BLOCK), width);

	for (unsigned bit = ARRAY_BLOCK / 2; bit; bit /= 2) {
		uint64_t node = cursor->at;
		uint32_t value = take_unsigned(cursor);

		if (index & bit && value & 2)
			cursor->at = node + (value >> 2);
		else if (index & bit || !(value & 1))
			return value == (index % ARRAY_BLOCK) << 2 && !cursor->failed;
	}
	return !cursor->failed;
}

static uint64_t find_debug_info(struct span section, uint32_t index)
{
	struct span_cursor cursor = { .span = section };
	uint64_t element;
	uint32_t back;

	if (!seek_element(&cursor, index))
		return 0;
	/* Methods whose information is the same share the first copy. */
	element = cursor.at;
	back = take_unsigned(&cursor);
	return cursor.failed ? 0 : section.start + (back ? element - back : cursor.at);
}

enum code_result precompiled_find(const struct clr *clr, const struct code_range *range,
				  uint64_t address, struct code *code)
{
	uint64_t own_info = clr_pointer(clr, range->module, clr->layout->module_precompiled);
	/* That of the image that holds the code: as a rule, the same. */
	uint64_t info = clr->layout->info_composite
				? clr_pointer(clr, own_info, clr->layout->info_composite)
				: own_info;
	uint64_t header = clr_pointer(clr, info, clr->layout->info_header);
	struct span functions, cold;
	int64_t index;

	if (clr_pointer(clr, own_info, INFO_MODULE) != range->module ||
	    clr_field(clr, header, 0, 4) != SIGNATURE)
		return CODE_UNREADABLE;
	functions = find_section(clr, range, header, SECTION_FUNCTIONS);
	index = code_find_part(functions, range, address, code);
	if (index < 0)
		return CODE_STUB;
	/* Code that was split from its method, as is done only on request, comes last. */
	cold = find_section(clr, range, header, SECTION_HOT_COLD_MAP);
	if (cold.size && (uint64_t)index >= span_number(cold, 0, 4))
		return CODE_UNREADABLE;

	/* Funclets follow their method, and have no entry of their own. */
	for (int64_t i = index; i >= 0 && index - i < MOST_FUNCLETS; i--) {
		code->start =
			range->start + span_number(functions, i * sizeof(struct code_function), 4);
		if (!find_entry(clr, info, code->start, &code->method))
			break;
		if (code->method) {
			code->precompiled = true;
			code->debug_info = find_debug_info(
				find_section(clr, range, header, SECTION_DEBUG_INFO), i);
			return CODE_METHOD;
		}
	}
	return CODE_UNREADABLE;
}
