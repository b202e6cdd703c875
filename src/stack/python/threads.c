#include "stack/python/threads.h"

#include <string.h>

enum {
	/*
	 * glibc's first 32 thread-specific keys end below this; thread-local variables lie under.
	 */
	SLOTS_ABOVE = 1536,
	SLOTS_BELOW = 4096,
	MOST_SLOT_SEARCHES = 8,
	MOST_INTERPRETERS = 256,
};

void python_threads_free(struct python_threads *threads)
{
	hash_free(&threads->by_id, NULL);
}

/* The newest interpreter, or the one made before `interp`; 0 after the main one. */
static uint64_t next_interp(struct python_threads *threads, uint64_t interp)
{
	struct python_heap *heap = threads->heap;

	return interp ? python_word(heap, interp, heap->at.interp_next)
		      : python_word(heap, threads->runtime, heap->at.runtime_interpreters);
}

uint64_t python_thread_top_frame(struct python_threads *threads, uint64_t state)
{
	struct python_heap *heap = threads->heap;

	if (heap->at.thread_frame)
		return python_word(heap, state, heap->at.thread_frame);
	return python_word(heap, python_word(heap, state, heap->at.thread_cframe),
			   heap->at.cframe_frame);
}

static uint64_t gil_of(struct python_threads *threads, uint64_t interp)
{
	struct python_heap *heap = threads->heap;

	return heap->at.interp_gil ? python_word(heap, interp, heap->at.interp_gil)
				   : threads->runtime + heap->at.runtime_gil;
}

uint64_t python_thread_gil(struct python_threads *threads, uint64_t state)
{
	return gil_of(threads, python_word(threads->heap, state, threads->heap->at.thread_interp));
}

static uint64_t id_of(struct python_threads *threads, uint64_t state)
{
	return python_word(threads->heap, state, threads->heap->at.thread_id);
}

/* A thread has a state in each interpreter, and lends its id to those of threads not yet begun. */
static void remember(struct python_threads *threads, uint64_t state)
{
	uint64_t id = id_of(threads, state);
	uint64_t rival = (uintptr_t)hash_get(&threads->by_id, id);

	if (!rival || !python_thread_top_frame(threads, rival))
		hash_put(&threads->by_id, id, (void *)(uintptr_t)state);
}

static void list_threads(struct python_threads *threads)
{
	struct python_heap *heap = threads->heap;
	uint64_t interp = 0;
	size_t seen = 0;

	hash_free(&threads->by_id, NULL);
	for (int i = 0; i < MOST_INTERPRETERS && (interp = next_interp(threads, interp)); i++) {
		for (uint64_t state = python_word(heap, interp, heap->at.interp_threads);
		     python_word(heap, state, heap->at.thread_interp) == interp &&
		     seen++ < PYTHON_MOST_THREADS;
		     state = python_word(heap, state, heap->at.thread_next))
			remember(threads, state);
	}
	threads->listed = true;
}

/*
 * The C library and the linker decide where the pointer lies, so it is found by its value. From
 * 3.12 there are two, of which one is null while the thread has let go of the GIL.
 */
static void search_slots(struct python_threads *threads, uint64_t state)
{
	uint64_t id = id_of(threads, state);
	size_t found = 0;

	if (!id || threads->slots[0] || threads->slot_searches >= MOST_SLOT_SEARCHES)
		return;
	threads->slot_searches++;
	for (int64_t slot = SLOTS_ABOVE; slot > -SLOTS_BELOW && found < ABI_PYTHON_SLOTS; slot -= 8)
		if (python_word(threads->heap, id, slot) == state)
			threads->slots[found++] = slot;
}

static uint64_t find_in_slots(struct python_threads *threads, uint64_t thread_pointer)
{
	for (size_t i = 0; i < ABI_PYTHON_SLOTS && threads->slots[i]; i++) {
		uint64_t state = python_word(threads->heap, thread_pointer, threads->slots[i]);

		if (id_of(threads, state) == thread_pointer)
			return state;
	}
	return 0;
}

static uint64_t find_in_lists(struct python_threads *threads, uint64_t thread_pointer)
{
	uint64_t state = (uintptr_t)hash_get(&threads->by_id, thread_pointer);

	if (!threads->listed &&
	    (id_of(threads, state) != thread_pointer || !python_thread_top_frame(threads, state))) {
		list_threads(threads);
		state = (uintptr_t)hash_get(&threads->by_id, thread_pointer);
	}
	return id_of(threads, state) == thread_pointer ? state : 0;
}

static bool has_several_interpreters(struct python_threads *threads)
{
	uint64_t newest = next_interp(threads, 0);

	return newest && next_interp(threads, newest);
}

uint64_t python_thread_find(struct python_threads *threads, uint64_t thread_pointer)
{
	if (!thread_pointer)
		return 0;

	uint64_t state = find_in_slots(threads, thread_pointer);

	if (python_thread_top_frame(threads, state) ||
	    (threads->slots[0] && !has_several_interpreters(threads)))
		return state;
	state = find_in_lists(threads, thread_pointer);
	if (python_thread_top_frame(threads, state))
		search_slots(threads, state);
	return state;
}

uint64_t python_main_interp(struct python_threads *threads)
{
	uint64_t oldest = 0, interp = 0;

	for (int i = 0; i < MOST_INTERPRETERS && (interp = next_interp(threads, interp)); i++)
		oldest = interp;
	return oldest;
}

/* Of a thread that is running Python code, and so has certainly filled its slots. */
static uint64_t find_working_state(struct python_threads *threads, uint64_t interp)
{
	struct python_heap *heap = threads->heap;
	uint64_t state = python_word(heap, interp, heap->at.interp_threads);

	for (int i = 0; state && i < PYTHON_MOST_THREADS; i++) {
		uint64_t top = python_thread_top_frame(threads, state);

		/* From 3.15 even an idle thread has one frame. */
		if (heap->minor >= 15 ? python_word(heap, top, heap->at.frame_previous) : top)
			return state;
		state = python_word(heap, state, heap->at.thread_next);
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
		.holder = (gil ? gil : threads->runtime + at->runtime_gil) + at->gil_holder,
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
		plan->holder = threads->runtime + at->runtime_main_thread;
	return threads->slots[0] || threads->slot_searches >= MOST_SLOT_SEARCHES;
}
