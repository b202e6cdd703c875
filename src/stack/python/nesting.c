#include "stack/python/nesting.h"

enum {
	MOST_FRAMES_IN_RUN = 4096,
	MOST_SEARCHED_BYTES = 64 << 10,
	LARGEST_STACK = 8 << 20,
};

/* From 3.10 a state leads to its run's CFrame, or from 3.13 to its shim. */
static uint64_t read_anchor(struct python_heap *heap, uint64_t state)
{
	struct python_frames frames = { 0 };
	uint64_t address = python_thread_top_frame(heap, state), anchor = 0;

	if (heap->at.thread_cframe)
		return address ? python_word(heap, state, heap->at.thread_cframe) : 0;
	for (size_t i = 0; i < MOST_FRAMES_IN_RUN && address && !anchor; i++) {
		if (!python_frames_add_one(&frames, heap, address))
			break;
		if (frames.list.at[i].is_shim)
			anchor = address;
		address = frames.list.at[i].previous;
	}
	vec_free(&frames.list);
	return anchor;
}

/* Each word of the stack, and the innermost address that holds it. */
static void index_stack(struct walk *walk, struct hash *words)
{
	uint64_t start = walk->sample->registers.r[ABI_SP], word;
	uint64_t size =
		walk->cut ? MOST_SEARCHED_BYTES : MIN(walk->sp - start, MOST_SEARCHED_BYTES);

	for (uint64_t at = start; at < start + size && walk_read(walk, at, &word, 8); at += 8)
		if (word && !hash_get(words, word))
			hash_put(words, word, (void *)(uintptr_t)at);
}

/* Before 3.10 nothing leads to the stack, but a run keeps both its state and its frame there. */
static uint64_t search_anchor(struct python_heap *heap, const struct hash *words, uint64_t state)
{
	return hash_get(words, state)
		       ? (uintptr_t)hash_get(words, python_thread_top_frame(heap, state))
		       : 0;
}

/* Where the native walk was cut, the stack's end is unknown, and the id must agree. */
static bool is_on_stack(struct python_threads *threads, const struct walk *walk, uint64_t state,
			uint64_t anchor)
{
	const struct abi_registers *registers = &walk->sample->registers;
	struct python_heap *heap = threads->lasting;
	uint64_t start = registers->r[ABI_SP];

	if (anchor >= start && anchor < walk->sp)
		return true;
	return walk->cut && anchor - start < LARGEST_STACK &&
	       python_word(heap, state, heap->at.thread_id) ==
		       registers->thread_pointer - threads->pthread_offset;
}

static void insert(struct python_nested *found, size_t count, struct python_nested nested)
{
	for (; count && found[count - 1].anchor > nested.anchor; count--)
		found[count] = found[count - 1];
	found[count] = nested;
}

size_t python_nesting_find(struct python_threads *threads, struct walk *walk,
			   struct python_nested found[PYTHON_MOST_NESTED])
{
	/* A thread that has not run since the round began is as the round's pages show it. */
	struct python_heap *heap = threads->lasting;
	struct hash words = { 0 };
	size_t count = 0;

	if (heap->minor < 10)
		index_stack(walk, &words);
	vec_each(state, python_states(threads)) {
		uint64_t anchor = heap->minor < 10 ? search_anchor(heap, &words, *state)
						   : read_anchor(heap, *state);

		if (anchor && count < PYTHON_MOST_NESTED &&
		    is_on_stack(threads, walk, *state, anchor))
			insert(found, count++, (struct python_nested){ *state, anchor });
	}
	hash_free(&words, NULL);
	return count;
}
