/* Takes the input for V8's heap, and reads it as each kind of object. */
#include "endless.h"
#include "stack/v8/deopt.h"
#include "stack/v8/places.h"

enum {
	MOST_READS = 16,
	MAPS = 0x10000,
	MAP_TYPE = 12,
	MAP_BYTES = 16,
	PAGE = 4096,
};

struct image {
	const uint8_t *data;
	size_t size;
	int reads_left;
};

/* One page holds a map for each type, which no fuzzer would hit upon. */
static bool read_image(void *context, uint64_t address, void *out, size_t size)
{
	struct image *image = context;

	if (address == MAPS && size == PAGE) {
		for (uint64_t type = 0; type < PAGE / MAP_BYTES; type++)
			memcpy((uint8_t *)out + type * MAP_BYTES,
			       (uint64_t[]){ MAPS + 1, type << 8 * (MAP_TYPE - 8) }, MAP_BYTES);
		return true;
	}
	if (size > 4 * PAGE || image->reads_left-- <= 0)
		return false;
	endless_read(image->data, image->size, address, out, size);
	return true;
}

static struct v8_layout layout_of(uint8_t choice)
{
	struct v8_layout layout = {
		.release = &v8_releases[choice % v8_release_count],
		.bytecode_type = 128,
		.code_type = 129,
		.stream_type = 130,
		.shared_type = 131,
		.scope_type = 132,
		.script_type = 133,
		.shared_name = 16,
		.shared_script = 32,
		.bytecode_data = 16,
		.scope_variables = 3,
		.bytecode_count = 200,
		.operand_counts = { 6, 4, 3, 3, 3, 1, 0, 1 },
		.opcode_count = 8,
	};

	memset(layout.bytecode_sizes, 2, sizeof(layout.bytecode_sizes));
	return layout;
}

/* The input starts with the objects to be read. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct {
		uint64_t shared, data, positions, offset;
	} roots;
	struct image image = { data, size, MOST_READS };
	struct v8_code_index index = { 0 };
	struct v8_places places = { 0 };

	if (size < sizeof(roots))
		return 0;
	memcpy(&roots, data, sizeof(roots));

	struct v8_heap heap = { memory_open_custom(read_image, &image), layout_of(data[size - 1]) };
	struct v8_code code = { .tier = data[size - 1] & 128 ? V8_BASELINE : V8_OPTIMISED,
				.maglev = data[size - 1] & 64,
				.size = 128,
				.data = roots.data,
				.positions = roots.positions,
				.shared = roots.shared };
	uint64_t offset = roots.offset % code.size;

	v8_place_bytecode(&heap, &places, roots.shared, v8_bytecodes_of(&heap, roots.shared),
			  offset);
	v8_place_code(&heap, &places, roots.shared, &code,
		      v8_code_origin(&heap, &code, offset, true));
	if (v8_code_find(&heap, &index, roots.offset % PAGE, &code) && code.tier != V8_STUB)
		v8_place_code(&heap, &places, code.shared, &code, roots.offset % PAGE);
	v8_code_index_clear(&index);
	v8_places_clear(&places);
	memory_close(heap.memory);
	return 0;
}
