#include "stack/v8/code.h"

#include "object/arch.h"

enum {
	ALIGNMENT = 16,
	PAGE = 4096,
	MOST_CODE = 1 << 20,
	MOST_REMEMBERED = 1 << 16,

	STREAM_CODE = 8,
	INLINE_START = ARCH_IS_X86_64 ? 128 : 96,
	KIND_MASK = 15,
	SHARED_DATA = 8,
	WRAPPED = 8,
};

static uint64_t optimised_function(const struct v8_heap *heap, uint64_t data)
{
	const struct v8_release *release = heap->layout.release;
	uint64_t shared = v8_element(heap, data, release->function);

	if (release->wraps_function)
		shared = v8_field(heap, shared, WRAPPED);
	return v8_type(heap, shared) == heap->layout.shared_type ? shared : 0;
}

/* `header` is the object that holds the instructions. From V8 11 it points at their Code. */
static bool read_code(const struct v8_heap *heap, uint64_t header, uint64_t address,
		      struct v8_code *code)
{
	const struct v8_release *release = heap->layout.release;
	uint64_t object = release->code_start ? v8_field(heap, header, STREAM_CODE) : header;

	if (!v8_is_object(object) ||
	    (release->code_start && v8_field(heap, object, release->code_stream) != header))
		return false;
	*code = (struct v8_code){
		.start = release->code_start ? v8_field(heap, object, release->code_start)
					     : object - 1 + INLINE_START,
		.size = (uint32_t)v8_field(heap, object, release->code_size),
		.data = v8_field(heap, object, release->code_data),
		.positions = v8_field(heap, object, release->code_positions),
	};
	if (address - code->start >= code->size)
		return false;

	uint32_t kind = v8_field(heap, object, release->code_flags) & KIND_MASK;

	code->maglev = kind == heap->layout.baseline_kind + 1;
	if (kind == heap->layout.baseline_kind)
		code->tier = V8_BASELINE;
	else if ((code->shared = optimised_function(heap, code->data)))
		code->tier = V8_OPTIMISED;
	return true;
}

static bool is_header(const struct v8_heap *heap, struct v8_code_index *index, uint64_t object,
		      uint64_t map)
{
	if (map == index->header_map)
		return map;
	/* A worker may have maps of its own. */
	if (!v8_is_object(map) || v8_type(heap, object) != heap->layout.stream_type)
		return false;
	index->header_map = map;
	return true;
}

static uint64_t search(const struct v8_heap *heap, struct v8_code_index *index, uint64_t address)
{
	uint64_t map;

	for (uint64_t at = address & -(uint64_t)ALIGNMENT;
	     address - at < MOST_CODE && memory_read(heap->memory, at, &map, sizeof(map));
	     at -= ALIGNMENT)
		if (is_header(heap, index, at + 1, map))
			return at + 1;
	return 0;
}

bool v8_code_find(const struct v8_heap *heap, struct v8_code_index *index, uint64_t address,
		  struct v8_code *code)
{
	uint64_t header = (uintptr_t)hash_get(&index->headers, address);

	/* Code is moved and freed, so what was found is checked each time. */
	if (header && is_header(heap, index, header, v8_field(heap, header, 0)) &&
	    read_code(heap, header, address, code))
		return true;
	if (hash_get(&index->barren, address / PAGE))
		return false;
	if (index->headers.count + index->barren.count >= MOST_REMEMBERED)
		v8_code_index_clear(index);
	header = search(heap, index, address);
	if (!header) {
		hash_put(&index->barren, address / PAGE, index);
		return false;
	}
	hash_put(&index->headers, address, (void *)(uintptr_t)header);
	return read_code(heap, header, address, code);
}

void v8_code_index_clear(struct v8_code_index *index)
{
	hash_free(&index->headers, NULL);
	hash_free(&index->barren, NULL);
}

uint64_t v8_bytecodes_of(const struct v8_heap *heap, uint64_t shared)
{
	uint64_t data = v8_field(heap, shared, SHARED_DATA);
	uint32_t type = v8_type(heap, data);

	if (type == heap->layout.code_type) {
		data = v8_field(heap, data, heap->layout.release->code_data);
		type = v8_type(heap, data);
	}
	return type == heap->layout.bytecode_type ? data : 0;
}
