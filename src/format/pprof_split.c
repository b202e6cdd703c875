#include "format/pprof_split.h"

#include <string.h>

#include "format/bounds.h"
#include "util/i18n.h"

enum {
	LONGEST_VARINT = 10,
	SAMPLES_FIELD = 2,
	LAST_FIELD = 99, /* with room for the format to grow */
};

struct field {
	uint64_t number;
	size_t head; /* the tag, and a length or a number */
	uint64_t body;
};

bool pprof_fail_damaged(struct input *input)
{
	return input_fail(input, _("the profile is damaged or truncated; copy or record it again"));
}

static bool read_varint(const uint8_t *bytes, size_t size, size_t *at, uint64_t *value)
{
	*value = 0;
	for (unsigned int i = 0; i < LONGEST_VARINT && *at < size; i++) {
		uint8_t byte = bytes[(*at)++];

		*value |= (uint64_t)(byte & 0x7f) << 7 * i;
		if (byte < 0x80)
			return true;
	}
	return false;
}

/* At its top level pprof has only numbers, and fields with a length. */
static bool read_field(const uint8_t *bytes, size_t size, struct field *field)
{
	uint64_t tag;

	field->head = 0;
	if (!read_varint(bytes, size, &field->head, &tag) ||
	    !read_varint(bytes, size, &field->head, &field->body))
		return false;
	field->number = tag >> 3;
	if ((tag & 7) == PROTOBUF_C_WIRE_TYPE_VARINT)
		field->body = 0;
	else if ((tag & 7) != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)
		return false;
	return field->number && field->number <= LAST_FIELD;
}

/* What goes wrong within its first bytes was never a profile. */
static bool fail_to_parse(struct input *input)
{
	return input_offset(input) < 16 ? input_fail_foreign(input) : pprof_fail_damaged(input);
}

#define APPEND(vec, bytes, size)                                                                   \
	do {                                                                                       \
		vec_reserve(vec, (vec)->count + (size));                                           \
		memcpy((vec)->at + (vec)->count, bytes, size);                                     \
		(vec)->count += (size);                                                            \
	} while (0)

bool pprof_split_read(struct pprof_split *split, struct input *input, size_t most)
{
	const uint8_t *bytes;
	struct field field;
	size_t size;

	while (input_offset(input) < most &&
	       (size = input_peek(input, 2 * LONGEST_VARINT, &bytes))) {
		if (!read_field(bytes, size, &field) || field.body > MIB(BOUND_RECORD_MIB))
			return fail_to_parse(input);
		size = field.head + field.body;
		if (input_peek(input, size, &bytes) < size)
			return fail_to_parse(input);
		if (input_offset(input) + size > MIB(BOUND_PPROF_MIB))
			return input_fail_size(input, BOUND_PPROF_MIB);
		if (field.number == SAMPLES_FIELD)
			APPEND(&split->samples, bytes, size);
		else
			APPEND(&split->tables, bytes, size);
		input_skip(input, size);
	}
	return !input_has_failed(input);
}

static void *scratch_alloc(void *context, size_t size)
{
	struct pprof_scratch *scratch = context;
	size_t start = scratch->used;

	scratch->used += roundup(size, sizeof(uint64_t));
	if (scratch->used <= sizeof(scratch->small))
		return (char *)scratch->small + start;
	return scratch->used > MIB(BOUND_TABLES_MIB) ? NULL : arena_alloc(&scratch->arena, size);
}

static void scratch_keep(UNUSED void *context, UNUSED void *memory)
{
}

/* Empties the scratch space for another message. */
static ProtobufCAllocator scratch_reset(struct pprof_scratch *scratch)
{
	arena_free(&scratch->arena);
	scratch->used = 0;
	return (ProtobufCAllocator){ scratch_alloc, scratch_keep, scratch };
}

const Pprof__Profile *pprof_split_tables(struct pprof_split *split, struct input *input)
{
	ProtobufCAllocator allocator = scratch_reset(&split->table_space);
	const Pprof__Profile *tables =
		pprof__profile__unpack(&allocator, split->tables.count, split->tables.at);

	if (split->table_space.used > MIB(BOUND_TABLES_MIB))
		input_fail(input, _("it is too large: its names and locations take over %d MiB"),
			   BOUND_TABLES_MIB);
	else if (!tables)
		pprof_fail_damaged(input);
	return tables;
}

const Pprof__Sample *pprof_split_next_sample(struct pprof_split *split, struct input *input)
{
	size_t start = split->next_sample;
	struct field field;

	if (start == split->samples.count ||
	    !read_field(split->samples.at + start, split->samples.count - start, &field))
		return NULL;
	split->next_sample += field.head + field.body;

	ProtobufCAllocator allocator = scratch_reset(&split->sample_space);
	const Pprof__Sample *sample = pprof__sample__unpack(&allocator, field.body,
							    split->samples.at + start + field.head);

	if (!sample)
		pprof_fail_damaged(input);
	return sample;
}

void pprof_split_free(struct pprof_split *split)
{
	vec_free(&split->tables);
	vec_free(&split->samples);
	arena_free(&split->table_space.arena);
	arena_free(&split->sample_space.arena);
}
