#include "stack/python/layout.h"

#include <string.h>

#include "bpf/python_abi.h"

enum {
	FIELDS = sizeof(struct python_offsets) / sizeof(int32_t),
	LARGEST_OFFSET = 1 << 20,
};

/* The start of _Py_DebugOffsets, which no version changes. */
struct published_header {
	char cookie[8];
	uint64_t version, free_threaded;
};

static bool adopt_published(struct python_layout *layout, struct memory *memory, uint64_t runtime)
{
	int32_t offsets[FIELDS], places[FIELDS];

	memcpy(offsets, &layout->offsets, sizeof(offsets));
	memcpy(places, &layout->published, sizeof(places));
	for (size_t i = 0; i < FIELDS; i++) {
		uint64_t value;

		if (!places[i])
			continue;
		if (!memory_read(memory, runtime + places[i], &value, sizeof(value)) ||
		    value > LARGEST_OFFSET)
			return false;
		offsets[i] = value;
	}
	memcpy(&layout->offsets, offsets, sizeof(offsets));
	return true;
}

/* Whether a field that the version has lies in what is copied along with a frame's position. */
static bool is_in_tail(const struct python_offsets *at, int32_t field, size_t size)
{
	return !field || (field >= at->frame_position &&
			  field - at->frame_position + size <=
				  sizeof(((struct abi_python_frame *)NULL)->tail));
}

bool python_layout_choose(struct python_layout *layout, int minor, struct memory *memory,
			  uint64_t runtime)
{
	struct published_header header = { 0 };

	if (minor >= 13 && (!memory_read(memory, runtime, &header, sizeof(header)) ||
			    memcmp(header.cookie, "xdebugpy", sizeof(header.cookie)) != 0))
		return false;
	for (const struct python_layout *known = python_layouts; known->minor; known++) {
		if (known->minor != minor || known->free_threaded != header.free_threaded)
			continue;
		*layout = *known;

		const struct python_offsets *at = &layout->offsets;

		return adopt_published(layout, memory, runtime) &&
		       is_in_tail(at, at->frame_owner, sizeof(uint8_t)) &&
		       is_in_tail(at, at->frame_bytecode_index, sizeof(uint32_t));
	}
	return false;
}
