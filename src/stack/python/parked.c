#include "stack/python/parked.h"

/* A hash of the waiter's calls, or 0 if it has none. */
static uint64_t read_waiter(const struct python_waiter *waiter, struct python_frames *frames)
{
	uint64_t sum = 0;

	python_frames_clear(frames);
	if (!waiter->read(waiter->reader, waiter->object, frames))
		return 0;
	vec_each(frame, &frames->list)
		sum = hash_mix(hash_mix(hash_mix(sum, frame->address), frame->position.code),
			       frame->position.instruction);
	return sum;
}

void python_parked_visit(python_waiter_vec *waiters, struct python_codes *codes,
			 struct python_heap *heap, parked_fn *visit, void *context)
{
	struct python_frames frames = { 0 };
	VEC(const struct location *) stack = { 0 };

	vec_each(waiter, waiters)
		waiter->first_reading = read_waiter(waiter, &frames);
	memory_forget(heap->memory);
	vec_each(waiter, waiters) {
		if (!waiter->first_reading ||
		    read_waiter(waiter, &frames) != waiter->first_reading ||
		    python_frames_name(&frames, codes, heap) < frames.list.count)
			continue;
		stack.count = 0;
		vec_each(frame, &frames.list)
			if (frame->location)
				vec_push(&stack, frame->location);
		if (frames.cut)
			vec_push(&stack, location_cut());
		if (stack.count)
			visit(context, &(struct parked){ .name = waiter->name,
							 .count = 1,
							 .at = stack.at,
							 .depth = stack.count });
	}
	vec_free(&frames.list);
	vec_free(&stack);
}
