#include "stack/dotnet/bounds.h"

#include "util/macros.h"

enum {
	MOST_BYTES = 1 << 24,
	MOST_BOUNDS = 1 << 17,

	/* In the first byte, which only the JIT writes: what comes before the map. */
	HAS_PATCHPOINTS = 1,
	HAS_RICH_INFO = 2,

	/* IL offsets are stored with 3 added, so that these are not negative. */
	IL_EPILOG = -3,
	IL_NONE = -1,

	SOURCE_CALL = 0x10,
	PACKED_SOURCE_CALL = 1,
};

struct reader {
	struct span_cursor bytes;
	uint64_t bits; /* taken from `bytes`, and not used yet; the lowest come first */
	unsigned bit_count;
	unsigned native_width, il_width; /* 0 unless entries are packed */
};

struct bound {
	uint32_t native;
	int64_t il;
	bool call; /* marks a call instruction for debuggers, and not the start of a statement */
};

static uint32_t take_bits(struct reader *reader, unsigned count)
{
	uint32_t value;

	for (; reader->bit_count < count; reader->bit_count += 8)
		reader->bits |= span_take(&reader->bytes, 1) << reader->bit_count;
	value = reader->bits & ((UINT64_C(1) << count) - 1);
	reader->bits >>= count;
	reader->bit_count -= count;
	return value;
}

static void align_to_byte(struct reader *reader)
{
	take_bits(reader, reader->bit_count);
}

/* Three bits a nibble, the highest first; the fourth says that more follow. */
static uint32_t take_number(struct reader *reader)
{
	uint32_t value = 0;

	for (unsigned i = 0; i < 11; i++) {
		uint32_t nibble = take_bits(reader, 4);

		value = value << 3 | (nibble & 7);
		if (nibble < 8)
			return value;
	}
	reader->bytes.failed = true;
	return 0;
}

static void skip_preamble(struct span_cursor *bytes, const struct clr_layout *layout)
{
	unsigned flags = span_take(bytes, 1);

	if (flags & ~(HAS_PATCHPOINTS | HAS_RICH_INFO))
		bytes->failed = true;
	if (flags & HAS_PATCHPOINTS)
		bytes->at += layout->patchpoint_size +
			     4 * span_number(bytes->span, bytes->at + layout->patchpoint_locals, 4);
	if (flags & HAS_RICH_INFO)
		bytes->at += 4 + span_number(bytes->span, bytes->at, 4);
}

/* Leaves the reader at the first entry, and returns how many there are. */
static uint32_t open_map(struct reader *reader, bool packed)
{
	uint32_t size = take_number(reader), other_size = 0, count;

	/* Where a profiler has rewritten the IL, a second map leads to the IL of the assembly. */
	if (size == UINT32_MAX) {
		other_size = take_number(reader);
		size = take_number(reader);
	}
	take_number(reader); /* the size of what is known of variables */
	align_to_byte(reader);
	reader->bytes.span = span_part(reader->bytes.span, reader->bytes.at + other_size, size);
	reader->bytes.at = 0;

	count = take_number(reader);
	if (packed) {
		reader->native_width = 1 + take_number(reader) % 32;
		reader->il_width = 1 + take_number(reader) % 32;
		align_to_byte(reader);
	}
	return count;
}

static void take_bound(struct reader *reader, struct bound *bound)
{
	if (reader->native_width) {
		bound->call = take_bits(reader, 2) & PACKED_SOURCE_CALL;
		bound->native += take_bits(reader, reader->native_width);
		bound->il = (int64_t)take_bits(reader, reader->il_width) + IL_EPILOG;
	} else {
		bound->native += take_number(reader);
		bound->il = (int64_t)take_number(reader) + IL_EPILOG;
		bound->call = take_number(reader) & SOURCE_CALL;
	}
}

bool bounds_find(const struct clr *clr, const struct code *code, uint64_t address,
		 uint32_t *il_offset)
{
	struct reader reader = { .bytes.span = clr_span(clr, code->debug_info, MOST_BYTES) };
	struct bound bound = { 0 }, found = { .il = IL_NONE };
	int64_t greatest = 0;
	uint32_t count;

	if (!code->precompiled && clr->layout->patchpoint_size)
		skip_preamble(&reader.bytes, clr->layout);
	count = open_map(&reader, clr->layout->packs_bounds);
	if (!count || count > MOST_BOUNDS)
		return false;

	while (count-- && !reader.bytes.failed) {
		take_bound(&reader, &bound);
		if (bound.call)
			continue;
		greatest = MAX(greatest, bound.il);
		if (bound.native > address - code->start)
			continue;
		/* Of several at one instruction, the lowest in the IL stands. */
		if (bound.native > found.native || found.il == IL_NONE ||
		    (bound.il < found.il && bound.il != IL_NONE))
			found = bound;
	}
	*il_offset = found.il == IL_EPILOG ? greatest : MAX(found.il, 0);
	return !reader.bytes.failed;
}
