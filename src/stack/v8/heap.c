#include "stack/v8/heap.h"

enum {
	MAP_TYPE = 12,
	ARRAY_LENGTH = 8,
	ARRAY_DATA = 16,
	MOST_ARRAY_BYTES = 1 << 22,

	/* A string's type is made of these. */
	FIRST_OTHER_TYPE = 128,
	FORM_MASK = 7,
	FORM_SEQUENCE = 0,
	FORM_PAIR = 1,
	FORM_EXTERNAL = 2,
	FORM_SLICE = 3,
	FORM_THIN = 5,
	ONE_BYTE = 8,
	UNCACHED = 16, /* an external string that does not keep the address of its text */

	STRING_LENGTH = 12,
	STRING_FIRST = 16,  /* the text, or the string that has it */
	STRING_SECOND = 24, /* the rest of a pair, a slice's offset, or the external text */
	MOST_STRING_PARTS = 1024,
	CHUNK = 16384,
};

uint64_t v8_field(const struct v8_heap *heap, uint64_t object, uint64_t offset)
{
	return v8_is_object(object) ? memory_u64(heap->memory, object - 1 + offset) : 0;
}

uint32_t v8_type(const struct v8_heap *heap, uint64_t object)
{
	uint64_t map = v8_field(heap, object, 0);
	uint64_t map_of_maps = v8_field(heap, map, 0);

	/* The map of a map is its own map, which hardly any stray pointer imitates. */
	if (!v8_is_object(map_of_maps) ||
	    v8_field(heap, v8_field(heap, map_of_maps, 0), 0) != v8_field(heap, map_of_maps, 0))
		return V8_NO_TYPE;
	return (uint16_t)memory_u32(heap->memory, map - 1 + MAP_TYPE);
}

static uint32_t array_length(const struct v8_heap *heap, uint64_t array)
{
	uint64_t length = v8_field(heap, array, ARRAY_LENGTH);

	return v8_is_smi(length) ? MAX(v8_smi(length), 0) : 0;
}

uint64_t v8_element(const struct v8_heap *heap, uint64_t array, uint64_t index)
{
	const uint64_t weak = 2;

	if (index >= array_length(heap, array))
		return 0;
	return v8_field(heap, array, ARRAY_DATA + V8_WORD * index) & ~weak;
}

void v8_read_bytes(const struct v8_heap *heap, uint64_t array, uint64_t offset, v8_bytes *bytes)
{
	size_t length = array_length(heap, array);

	bytes->count = 0;
	if (!length || length > MOST_ARRAY_BYTES)
		return;
	vec_reserve(bytes, length);
	if (memory_read(heap->memory, array - 1 + offset, bytes->at, length))
		bytes->count = length;
}

void v8_read_byte_array(const struct v8_heap *heap, uint64_t array, v8_bytes *bytes)
{
	v8_read_bytes(heap, array, ARRAY_DATA, bytes);
}

uint32_t v8_string_length(const struct v8_heap *heap, uint64_t string)
{
	if (v8_type(heap, string) >= FIRST_OTHER_TYPE)
		return 0;
	return memory_u32(heap->memory, string - 1 + STRING_LENGTH);
}

/* A range of a string that is still to be read. */
struct part {
	uint64_t string, from, count;
};

/* A script may take megabytes, which are kept out of the cache of pages. */
static bool append_units(const struct v8_heap *heap, uint64_t address, bool one_byte,
			 struct part part, v8_text *text)
{
	uint8_t bytes[CHUNK];

	vec_reserve(text, text->count + part.count);
	if (!one_byte) {
		text->count += part.count;
		return memory_read_now(heap->memory, address + 2 * part.from,
				       text->at + text->count - part.count, 2 * part.count);
	}
	for (size_t done = 0, size; done < part.count; done += size) {
		size = MIN(part.count - done, sizeof(bytes));
		if (!memory_read_now(heap->memory, address + part.from + done, bytes, size))
			return false;
		for (size_t i = 0; i < size; i++)
			text->at[text->count++] = bytes[i];
	}
	return true;
}

bool v8_read_text(const struct v8_heap *heap, uint64_t string, size_t most, v8_text *text)
{
	struct part pending[MOST_STRING_PARTS + 1] = {
		{ string, 0, MIN(v8_string_length(heap, string), most) }
	};
	size_t count = 1;

	text->count = 0;
	for (int steps = 0; count && steps < MOST_STRING_PARTS; steps++) {
		struct part part = pending[--count];
		uint32_t type = v8_type(heap, part.string);
		uint64_t first = v8_field(heap, part.string, STRING_FIRST), split;

		if (type >= FIRST_OTHER_TYPE)
			return false;
		if (!part.count)
			continue;
		switch (type & FORM_MASK) {
		case FORM_SEQUENCE:
			if (!append_units(heap, part.string - 1 + STRING_FIRST, type & ONE_BYTE,
					  part, text))
				return false;
			break;
		case FORM_EXTERNAL:
			if ((type & UNCACHED) ||
			    !append_units(heap, v8_field(heap, part.string, STRING_SECOND),
					  type & ONE_BYTE, part, text))
				return false;
			break;
		case FORM_SLICE:
			part.from += (uint32_t)v8_smi(v8_field(heap, part.string, STRING_SECOND));
			/* fall through */
		case FORM_THIN:
			pending[count++] = (struct part){ first, part.from, part.count };
			break;
		case FORM_PAIR:
			/* Only a flat string is ever sliced, so this part starts at 0. */
			split = MIN(v8_string_length(heap, first), part.count);
			pending[count++] =
				(struct part){ v8_field(heap, part.string, STRING_SECOND), 0,
					       part.count - split };
			pending[count++] = (struct part){ first, part.from, split };
			break;
		default:
			return false;
		}
	}
	return !count;
}
