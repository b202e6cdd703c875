#include "stack/python/holders.h"

#include "stack/python/lines.h"
#include "util/clock.h"

enum {
	/* Searches of all threads take at most one part in this many of the time. */
	FRUITFUL_RARITY = 100,
	FRUITLESS_RARITY = 2000,
	MOST_SEARCHED_FRAMES = 1 << 18,

	MOST_VALUES = 64,
	MOST_BLOCKS = 20,
	BLOCK_SIZE = 12, /* a PyTryBlock: its type, its handler, and the depth of the stack */
	BLOCK_DEPTH = 8,
	MOST_TABLE_BYTES = 4096,
	SEVERAL = 1, /* in place of a thread's state */
};

void python_holders_free(struct python_holders *holders)
{
	hash_free(&holders->by_lock, NULL);
	vec_free(&holders->frames.list);
}

/*
 * A running frame does not record the top of its stack of values. But the values that its innermost
 * exception handler would keep are certainly in use, and those of each `with` are among them.
 */
static uint32_t count_kept_values(struct python_heap *heap, const struct python_frame *frame)
{
	const struct python_offsets *at = &heap->at;

	if (at->frame_blocks) {
		uint64_t count = memory_u32(heap->memory, frame->address + at->frame_block_count);

		if (!count || count > MOST_BLOCKS)
			return 0;
		return memory_u32(heap->memory, frame->address + at->frame_blocks +
							(count - 1) * BLOCK_SIZE + BLOCK_DEPTH);
	}

	uint64_t table = python_word(heap, frame->position.code, at->code_handlers);
	uint8_t bytes[MOST_TABLE_BYTES];
	size_t size = python_first_field(heap, table);

	size = MIN(size, sizeof(bytes));
	if (!size || !memory_read(heap->memory, table + at->bytes_data, bytes, size))
		return 0;
	return python_handler_depth(bytes, size, python_code_offset(heap, &frame->position));
}

static uint64_t first_value(struct python_heap *heap, const struct python_frame *frame)
{
	const struct python_offsets *at = &heap->at;

	if (at->frame_stack)
		return python_word(heap, frame->address, at->frame_stack);
	return frame->address + at->frame_locals +
	       sizeof(uint64_t) * memory_u32(heap->memory, frame->position.code + at->code_locals);
}

/* A `with` keeps the bound __exit__; from 3.14, the bare method and then the object. */
static uint64_t lock_in_slot(struct python_heap *heap, uint64_t slot)
{
	uint64_t value = python_reference(heap, slot, 0), object = 0;
	enum python_kind kind = python_kind_of(heap, value);

	if (kind == PYTHON_BUILTIN)
		object = python_word(heap, value, heap->at.builtin_self);
	else if (kind == PYTHON_METHOD_DESCRIPTOR)
		object = python_reference(heap, slot, sizeof(uint64_t));
	return python_kind_of(heap, object) == PYTHON_LOCK ? object : 0;
}

/* Notes in `found` each lock that the thread is inside. */
static void search_thread(struct python_holders *holders, uint64_t state, struct hash *found)
{
	struct python_heap *heap = holders->threads->lasting;

	python_frames_clear(&holders->frames);
	if (!python_frames_add_chain(&holders->frames, heap, python_thread_top_frame(heap, state)))
		return;
	vec_each(frame, &holders->frames.list) {
		uint32_t count = frame->is_shim ? 0 : count_kept_values(heap, frame);

		for (uint64_t i = 0; i < MIN(count, MOST_VALUES); i++) {
			uint64_t lock = lock_in_slot(heap, first_value(heap, frame) + 8 * i);
			uint64_t rival = (uintptr_t)hash_get(found, lock);

			if (lock)
				hash_put(found, lock,
					 (void *)(uintptr_t)(rival && rival != state ? SEVERAL
										     : state));
		}
	}
}

static uint64_t listed_holder(const struct python_holders *holders, uint64_t lock)
{
	uint64_t state = (uintptr_t)hash_get(&holders->by_lock, lock);

	return state == SEVERAL ? 0 : state;
}

static void search_all(struct python_holders *holders, uint64_t lock)
{
	uint64_t start_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
	size_t frames = 0;

	hash_free(&holders->by_lock, NULL);
	vec_each(state, python_states(holders->threads)) {
		search_thread(holders, *state, &holders->by_lock);
		if ((frames += holders->frames.list.count) > MOST_SEARCHED_FRAMES)
			break;
	}

	uint64_t rarity = listed_holder(holders, lock) ? FRUITFUL_RARITY : FRUITLESS_RARITY;

	holders->next_search_ns =
		clock_now() + rarity * (clock_read(CLOCK_THREAD_CPUTIME_ID) - start_ns);
}

static bool still_holds(struct python_holders *holders, uint64_t state, uint64_t lock)
{
	struct hash found = { 0 };

	search_thread(holders, state, &found);

	bool holds = hash_get(&found, lock);

	hash_free(&found, NULL);
	return holds;
}

uint64_t python_holder_find(struct python_holders *holders, uint64_t lock, uint64_t round)
{
	uint64_t state = listed_holder(holders, lock);

	if (state && holders->checked_lock == lock && holders->checked_round == round)
		return state;
	if (!state || !still_holds(holders, state, lock)) {
		hash_take(&holders->by_lock, lock);
		if (clock_now() >= holders->next_search_ns)
			search_all(holders, lock);
	}
	holders->checked_lock = lock;
	holders->checked_round = round;
	return listed_holder(holders, lock);
}
