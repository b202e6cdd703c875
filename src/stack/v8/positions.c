/* The formats are those of V8's codegen/source-position-table.cc and baseline/. */
#include "stack/v8/positions.h"

enum {
	/* The first four bytecodes are prefixes: Wide, ExtraWide, and the debugger's two. */
	PREFIX_COUNT = 4,
};

uint64_t v8_take_varint(const v8_bytes *table, size_t *at)
{
	uint64_t value = 0;
	uint8_t byte = 0x80;

	for (int shift = 0; shift < 64 && (byte & 0x80) && *at < table->count; shift += 7) {
		byte = table->at[(*at)++];
		value |= (uint64_t)(byte & 0x7f) << shift;
	}
	return value;
}

static uint64_t take_signed(const v8_bytes *table, size_t *at)
{
	uint64_t value = v8_take_varint(table, at);

	return (value >> 1) ^ -(value & 1);
}

/* A flag for places outside any script, then 30 bits and 16 bits, each with 1 added. */
struct v8_position v8_position_unpack(uint64_t packed)
{
	if (packed & 1)
		return (struct v8_position){ -1, -1 };
	return (struct v8_position){ (int32_t)(packed >> 1 & 0x3fffffff) - 1,
				     (int32_t)(packed >> 31 & 0xffff) - 1 };
}

/* Before the flags came, a step that starts no statement was stored as its complement. */
static uint32_t take_step(const struct v8_layout *layout, const v8_bytes *table, size_t *at)
{
	if (layout->release->flags_offsets)
		return v8_take_varint(table, at) >> 2;

	int32_t step = (int32_t)take_signed(table, at);

	return step < 0 ? ~step : step;
}

struct v8_position v8_position_at(const struct v8_layout *layout, const v8_bytes *table,
				  uint64_t offset)
{
	int64_t reached = -1; /* which stands for the entry into the function */
	uint64_t packed = 0;

	for (size_t at = 0; at < table->count;) {
		reached += take_step(layout, table, &at);
		if (reached > (int64_t)offset)
			break;
		packed += take_signed(table, &at);
	}
	return v8_position_unpack(packed);
}

uint64_t v8_baseline_body(const v8_bytes *table)
{
	return v8_take_varint(table, &(size_t){ 0 });
}

/* With its prefix, if it has one; 0 for what is no bytecode. */
static size_t bytecode_size(const struct v8_layout *layout, const v8_bytes *bytecodes, size_t at)
{
	bool prefixed = bytecodes->at[at] < PREFIX_COUNT;
	size_t width = prefixed ? 1 + bytecodes->at[at] % 2 : 0;

	at += prefixed;
	if (at >= bytecodes->count || bytecodes->at[at] >= layout->bytecode_count)
		return 0;
	return prefixed +
	       layout->bytecode_sizes[width * layout->bytecode_count + bytecodes->at[at]];
}

/* After the prologue's, the table has the length of the code of each bytecode in turn. */
int64_t v8_baseline_bytecode(const struct v8_layout *layout, const v8_bytes *table,
			     const v8_bytes *bytecodes, uint64_t offset)
{
	size_t at = 0;
	uint64_t end = v8_take_varint(table, &at);

	for (size_t bytecode = 0, size = 1;
	     size && at < table->count && bytecode < bytecodes->count; bytecode += size) {
		end += v8_take_varint(table, &at);
		size = bytecode_size(layout, bytecodes, bytecode);
		if (size && offset < end)
			return (int64_t)bytecode;
	}
	return -1;
}
