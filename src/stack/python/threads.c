#include "stack/python/threads.h"

#include <string.h>

enum {
	/* glibc's first 32 thread-specific keys lie on one side, thread-local variables on the
	 * other. */
	SLOTS_ABOVE = 1536,
	SLOTS_BELOW = 4096,
	MOST_SLOT_SEARCHES = 8,
	MOST_INTERPRETERS = 256,
};

void python_threads_free(struct python_threads *threads)
{
	vec_free(&threads->interps);
	vec_free(&threads->states);
	hash_free(&threads->by_pointer, NULL);
}

void python_threads_forget(struct python_threads *threads)
{
	threads->has_interps = threads->has_states = false;
	memory_forget(threads->heap->memory);
}

static uint64_t gil_of(struct python_threads *threads, uint64_t interp)
{
	struct python_heap *heap = threads->lasting;

	return heap->at.interp_gil ? python_word(heap, interp, heap->at.interp_gil)
				   : threads->roots.runtime + heap->at.runtime_gil;
}

const python_interp_vec *python_interps(struct python_threads *threads)
{
	struct python_heap *heap = threads->lasting;
	struct python_loop_guard guard = { 0 };

	if (threads->has_interps)
		return &threads->interps;
	threads->interps.count = 0;
	for (uint64_t interp =
		     python_word(heap, threads->roots.runtime, heap->at.runtime_interpreters);
	     interp && threads->interps.count < MOST_INTERPRETERS && !python_loops(&guard, interp);
	     interp = python_word(heap, interp, heap->at.interp_next))
		vec_push(&threads->interps,
			 (struct python_interp){ interp, gil_of(threads, interp) });
	threads->has_interps = threads->interps.count;
	return &threads->interps;
}

uint64_t python_main_interp(struct python_threads *threads)
{
	const python_interp_vec *interps = python_interps(threads);

	return interps->count ? interps->at[interps->count - 1].address : 0;
}

uint64_t python_thread_top_frame(struct python_heap *heap, uint64_t state)
{
	if (heap->at.thread_frame)
		return python_word(heap, state, heap->at.thread_frame);
	return python_word(heap, python_word(heap, state, heap->at.thread_cframe),
			   heap->at.cframe_frame);
}

uint64_t python_thread_gil(struct python_threads *threads, uint64_t state)
{
	uint64_t address = python_word(threads->heap, state, threads->heap->at.thread_interp);

	vec_each(interp, python_interps(threads))
		if (interp->address == address)
			return interp->gil;
	return 0;
}

/* The thread pointer of the thread whose id a state bears, or 0. */
static uint64_t pointer_of(struct python_threads *threads, uint64_t state)
{
	uint64_t id = python_word(threads->heap, state, threads->heap->at.thread_id);

	return id ? id + threads->pthread_offset : 0;
}

/* A thread has a state in each interpreter, and lends its id to those of threads not yet begun. */
static void remember(struct python_threads *threads, uint64_t state)
{
	uint64_t pointer = pointer_of(threads, state);
	uint64_t rival = (uintptr_t)hash_get(&threads->by_pointer, pointer);

	if (!rival || !python_thread_top_frame(threads->heap, rival))
		hash_put(&threads->by_pointer, pointer, (void *)(uintptr_t)state);
	vec_push(&threads->states, state);
}

static void list_states(struct python_threads *threads, uint64_t interp)
{
	struct python_heap *heap = threads->heap;
	struct python_loop_guard guard = { 0 };

	for (uint64_t state = python_word(heap, interp, heap->at.interp_threads);
	     python_word(heap, state, heap->at.thread_interp) == interp &&
	     threads->states.count < PYTHON_MOST_THREADS && !python_loops(&guard, state);
	     state = python_word(heap, state, heap->at.thread_next))
		remember(threads, state);
}

const python_state_vec *python_states(struct python_threads *threads)
{
	if (threads->has_states)
		return &threads->states;
	threads->states.count = 0;
	hash_free(&threads->by_pointer, NULL);
	vec_each(interp, python_interps(threads))
		list_states(threads, interp->address);
	threads->has_states = true;
	return &threads->states;
}

uint64_t python_thread_id(struct python_threads *threads, uint64_t state)
{
	struct python_heap *heap = threads->lasting;
	uint64_t id = python_word(heap, state, heap->at.thread_id);
	uint64_t interp = python_word(heap, state, heap->at.thread_interp);

	if (!id || python_interps(threads)->count < 2)
		return id;
	/* States that one thread made for others all bear its id. */
	vec_each(other, python_states(threads))
		if (*other != state && python_word(heap, *other, heap->at.thread_id) == id &&
		    python_word(heap, *other, heap->at.thread_interp) == interp)
			return 0;
	return id;
}

/*
 * The C library and the linker decide where the pointer lies, so it is found by its value. From
 * 3.12 there are two, of which one is null while the thread has let go of the GIL.
 */
static void search_slots(struct python_threads *threads, uint64_t state)
{
	uint64_t pointer = pointer_of(threads, state);
	size_t found = 0;

	if (!pointer || threads->slots[0] || threads->slot_searches >= MOST_SLOT_SEARCHES)
		return;
	threads->slot_searches++;
	for (int64_t slot = SLOTS_ABOVE; slot > -SLOTS_BELOW && found < ABI_PYTHON_SLOTS; slot -= 8)
		if (python_word(threads->heap, pointer, slot) == state)
			threads->slots[found++] = slot;
}

static uint64_t find_in_slots(struct python_threads *threads, uint64_t thread_pointer)
{
	for (size_t i = 0; i < ABI_PYTHON_SLOTS && threads->slots[i]; i++) {
		uint64_t state = python_word(threads->heap, thread_pointer, threads->slots[i]);

		if (pointer_of(threads, state) == thread_pointer)
			return state;
	}
	return 0;
}

static uint64_t find_in_lists(struct python_threads *threads, uint64_t thread_pointer)
{
	uint64_t state = (uintptr_t)hash_get(&threads->by_pointer, thread_pointer);

	if (pointer_of(threads, state) != thread_pointer ||
	    !python_thread_top_frame(threads->heap, state)) {
		python_states(threads);
		state = (uintptr_t)hash_get(&threads->by_pointer, thread_pointer);
	}
	return pointer_of(threads, state) == thread_pointer ? state : 0;
}

uint64_t python_thread_find(struct python_threads *threads, uint64_t thread_pointer)
{
	if (!thread_pointer)
		return 0;

	uint64_t state = find_in_slots(threads, thread_pointer);

	if (python_thread_top_frame(threads->heap, state) ||
	    (threads->slots[0] && python_interps(threads)->count < 2))
		return state;
	state = find_in_lists(threads, thread_pointer);
	if (python_thread_top_frame(threads->heap, state))
		search_slots(threads, state);
	return state;
}

/* Of a thread that is running Python code, and so has certainly filled its slots. */
static uint64_t find_working_state(struct python_threads *threads, uint64_t interp)
{
	struct python_heap *heap = threads->heap;

	vec_each(state, python_states(threads)) {
		uint64_t top = python_thread_top_frame(heap, *state);

		/* From 3.15 even an idle thread has one frame. */
		if (python_word(heap, *state, heap->at.thread_interp) == interp &&
		    (heap->minor >= 15 ? python_word(heap, top, heap->at.frame_previous) : top))
			return *state;
	}
	return 0;
}

bool python_threads_plan(struct python_threads *threads, struct abi_python_plan *plan)
{
	const struct python_offsets *at = &threads->heap->at;
	uint64_t interp = python_main_interp(threads);
	uint64_t gil = gil_of(threads, interp);

	if (!threads->slots[0])
		search_slots(threads, find_working_state(threads, interp));
	*plan = (struct abi_python_plan){
		.holder = threads->roots.current
				  ?: (gil ?: threads->roots.runtime + at->runtime_gil) +
					     at->gil_holder,
		.pthread_offset = threads->pthread_offset,
		.thread_id = at->thread_id,
		.thread_frame = at->thread_frame,
		.thread_cframe = at->thread_cframe,
		.cframe_frame = at->cframe_frame,
		.frame_code = at->frame_code,
		.frame_previous = at->frame_previous,
		.frame_position = at->frame_position,
		.code_first_line = at->code_first_line,
		.position_mask = threads->heap->minor < 11 ? UINT32_MAX : UINT64_MAX,
	};
	memcpy(plan->slots, threads->slots, sizeof(plan->slots));
	/* Where the GIL may go unused, the first threads are likely to come from the main one. */
	if (at->runtime_main_thread && !threads->slots[0])
		plan->holder = threads->roots.runtime + at->runtime_main_thread;
	return threads->slots[0] || threads->slot_searches >= MOST_SLOT_SEARCHES;
}
