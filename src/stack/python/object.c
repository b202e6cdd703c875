#include "stack/python/object.h"

#include <string.h>

#include "util/macros.h"
#include "util/text.h"

enum {
	MOST_TYPES = 1 << 16,
	DIGIT_BITS = 30,
};

/* Types are told by name, since a program that embeds Python may have moved them. */
static const struct {
	const char *name;
	enum python_kind kind;
} known_types[] = {
	{ "_asyncio.Task", PYTHON_TASK },
	{ "_queue.SimpleQueue", PYTHON_SIMPLE_QUEUE },
	{ "_thread.RLock", PYTHON_RLOCK },
	{ "_thread.lock", PYTHON_LOCK },
	{ "async_generator", PYTHON_GENERATOR },
	{ "async_generator_asend", PYTHON_RESUMER },
	{ "async_generator_athrow", PYTHON_RESUMER },
	{ "builtin_function_or_method", PYTHON_BUILTIN },
	{ "bytes", PYTHON_BYTES },
	{ "code", PYTHON_CODE },
	{ "coroutine", PYTHON_GENERATOR },
	{ "coroutine_wrapper", PYTHON_RESUMER },
	{ "dict", PYTHON_DICT },
	{ "frame", PYTHON_FRAME },
	{ "generator", PYTHON_GENERATOR },
	{ "greenlet.greenlet", PYTHON_GREENLET },
	{ "int", PYTHON_INT },
	{ "method_descriptor", PYTHON_METHOD_DESCRIPTOR },
	{ "module", PYTHON_MODULE },
	{ "set", PYTHON_SET },
	{ "str", PYTHON_STRING },
	{ "thread.lock", PYTHON_LOCK },
	{ "weakref", PYTHON_WEAKREF },
	{ "weakref.ReferenceType", PYTHON_WEAKREF },
};

void python_heap_free(struct python_heap *heap)
{
	hash_free(&heap->kinds, NULL);
}

/* 0 if the type cannot be read. */
static uintptr_t classify(struct python_heap *heap, uint64_t type)
{
	for (int depth = 0; type && depth < PYTHON_MOST_BASES; depth++) {
		char name[32];

		if (!memory_string(heap->memory, python_word(heap, type, heap->at.type_name), name,
				   sizeof(name)))
			return 0;
		for (size_t i = 0; i < ARRAY_SIZE(known_types); i++)
			if (!strcmp(name, known_types[i].name))
				return known_types[i].kind;
		type = python_word(heap, type, heap->at.type_base);
	}
	return PYTHON_OTHER;
}

enum python_kind python_kind_of(struct python_heap *heap, uint64_t object)
{
	uint64_t type = object % 8 ? 0 : python_word(heap, object, heap->at.object_type);
	uintptr_t kind = (uintptr_t)hash_get(&heap->kinds, type);

	if (!kind && type && (kind = classify(heap, type))) {
		if (heap->kinds.count >= MOST_TYPES)
			hash_free(&heap->kinds, NULL);
		hash_put(&heap->kinds, type, (void *)kind);
	}
	return kind ? kind : PYTHON_OTHER;
}

uint64_t python_number(struct python_heap *heap, uint64_t object)
{
	if (python_kind_of(heap, object) != PYTHON_INT)
		return 0;

	uint64_t first = python_first_field(heap, object);

	if (heap->minor == PYTHON_2)
		return first;

	/* The count of digits; from 3.12, above three bits of flags. */
	uint64_t count = heap->minor >= 12 ? first >> 3 : first;
	uint64_t digits = python_word(heap, object, heap->at.object_size + sizeof(first));

	if (count == 2)
		return (uint32_t)digits | digits >> 32 << DIGIT_BITS;
	return count == 1 ? (uint32_t)digits : 0;
}

/* In Python 2 a str is bytes. */
static bool read_bytes(struct python_heap *heap, uint64_t object, char out[PYTHON_TEXT_BYTES])
{
	if (!memory_string(heap->memory, object + heap->at.bytes_data, out, PYTHON_TEXT_BYTES))
		return false;
	text_make_utf8(out);
	return true;
}

static void encode(const uint8_t *units, size_t count, size_t width, char out[PYTHON_TEXT_BYTES])
{
	size_t used = 0;

	for (size_t i = 0; i < count && used + 4 < PYTHON_TEXT_BYTES; i++) {
		uint32_t character = 0;

		memcpy(&character, units + i * width, width);
		used += text_encode_utf8(character, out + used);
	}
	out[used] = '\0';
}

bool python_text(struct python_heap *heap, uint64_t object, char out[PYTHON_TEXT_BYTES])
{
	const struct python_offsets *at = &heap->at;

	if (python_kind_of(heap, object) != PYTHON_STRING)
		return false;
	if (heap->minor == PYTHON_2)
		return read_bytes(heap, object, out);

	uint32_t state = memory_u32(heap->memory, object + at->string_state) >> at->string_kind_bit;
	size_t width = state & 7;
	bool compact = state & 8, ascii = state & 16;
	uint64_t length = python_first_field(heap, object);
	size_t count = MIN(length, PYTHON_TEXT_BYTES);
	uint64_t data = !compact ? python_word(heap, object, at->string_compact_size)
			: ascii	 ? object + at->string_ascii_size
				 : object + at->string_compact_size;
	uint8_t units[4 * PYTHON_TEXT_BYTES];

	if ((width != 1 && width != 2 && width != 4) ||
	    !memory_read(heap->memory, data, units, count * width))
		return false;
	encode(units, count, width, out);
	return true;
}
