#include "stack/python/frames.h"

#include <string.h>

enum {
	MOST_FRAMES = 4096,
	OVERLAP = 8, /* frames of a copy that must be found again in memory */
	OWNER_GENERATOR = 1,
	OWNER_FIRST_SHIM = 3,
	OWNER_LAST = 4,
};

void python_frames_clear(struct python_frames *frames)
{
	frames->list.count = 0;
	frames->cut = false;
}

static bool decode(const struct python_heap *heap, uint64_t address,
		   const struct abi_python_frame *raw, struct python_frame *frame)
{
	const struct python_offsets *at = &heap->at;
	const uint8_t *tail = (const uint8_t *)raw->tail;
	uint8_t owner = at->frame_owner ? tail[at->frame_owner - at->frame_position] : 0;

	*frame = (struct python_frame){
		.address = address,
		.previous = raw->previous,
		.position = { .code = raw->code & ~(uint64_t)ABI_PYTHON_TAG_BITS,
			      .instruction =
				      heap->minor < 11 ? (uint32_t)raw->tail[0] : raw->tail[0],
			      .first_line = raw->first_line,
			      .in_generator = owner == OWNER_GENERATOR },
		.is_shim = heap->minor >= 12 && owner >= OWNER_FIRST_SHIM,
	};
	if (at->frame_bytecode_index)
		memcpy(&frame->position.bytecode_index,
		       tail + (at->frame_bytecode_index - at->frame_position), sizeof(uint32_t));
	return owner <= OWNER_LAST && (frame->is_shim || frame->position.code);
}

static bool read_frame(struct python_heap *heap, uint64_t address, struct python_frame *frame)
{
	struct abi_python_frame raw = {
		.code = python_word(heap, address, heap->at.frame_code),
		.previous = python_word(heap, address, heap->at.frame_previous),
	};

	return python_read(heap, address + heap->at.frame_position, raw.tail, sizeof(raw.tail)) &&
	       decode(heap, address, &raw, frame);
}

bool python_frames_add_one(struct python_frames *frames, struct python_heap *heap, uint64_t address)
{
	struct python_frame frame;

	if (!read_frame(heap, address, &frame))
		return false;
	vec_push(&frames->list, frame);
	return true;
}

static bool loops(const struct python_frames *frames, uint64_t next)
{
	vec_each(frame, &frames->list)
		if (frame->address == next)
			return true;
	return false;
}

static bool end_at(struct python_frames *frames, uint64_t next)
{
	frames->cut = next;
	return !next || !loops(frames, next);
}

bool python_frames_add_chain(struct python_frames *frames, struct python_heap *heap,
			     uint64_t address)
{
	struct python_loop_guard guard = { 0 };

	while (address && frames->list.count < MOST_FRAMES) {
		if (python_loops(&guard, address) || !python_frames_add_one(frames, heap, address))
			return false;
		address = frames->list.at[frames->list.count - 1].previous;
	}
	return end_at(frames, address);
}

bool python_frames_add_copy(struct python_frames *frames, struct python_heap *heap,
			    const struct abi_python_copy *copy, size_t count)
{
	uint64_t address = copy->top;

	for (size_t i = 0; i < count; i++) {
		struct python_frame frame;

		if (!decode(heap, address, &copy->frames[i], &frame))
			return false;
		vec_push(&frames->list, frame);
		address = frame.previous;
	}
	return end_at(frames, address);
}

bool python_frames_unchanged(const struct python_frames *frames, struct python_heap *heap,
			     size_t first, size_t end)
{
	memory_forget(heap->memory);
	for (size_t i = first; i < end; i++) {
		const struct python_frame *then = &frames->list.at[i];
		struct python_frame now;

		if (!read_frame(heap, then->address, &now) || now.previous != then->previous ||
		    now.position.code != then->position.code ||
		    now.position.instruction != then->position.instruction)
			return false;
	}
	return true;
}

void python_frames_extend(struct python_frames *frames, struct python_heap *heap)
{
	size_t copied = frames->list.count;

	if (!frames->cut || copied < OVERLAP ||
	    !python_frames_unchanged(frames, heap, copied - OVERLAP, copied))
		return;
	if (!python_frames_add_chain(frames, heap, frames->list.at[copied - 1].previous) ||
	    !python_frames_unchanged(frames, heap, copied - OVERLAP, frames->list.count)) {
		frames->list.count = copied;
		frames->cut = true;
	}
}

size_t python_frames_name(struct python_frames *frames, struct python_codes *codes,
			  struct python_heap *heap)
{
	vec_each(frame, &frames->list)
		if (!frame->is_shim && python_code_locate(codes, heap, &frame->position,
							  &frame->location) == PYTHON_INVALID)
			return frame - frames->list.at;
	return frames->list.count;
}
