#include "stack/python/greenlets.h"

#include "util/clock.h"
#include "util/intern.h"

enum {
	/* A generation is searched for at most one part in this many of the time. */
	SEARCH_RARITY = 200,
	MOST_OBJECTS = 1 << 22,
	GENERATION_SIZE = 24, /* a list's head, a threshold and a count */
	LINK_SIZE = 16,	      /* next and previous, just before each object */
	LINK_FLAGS = 3,
	/* From greenlet 2, a pointer to its C++ part follows its weak references and its dict. */
	APART_POINTER = 16,
	FRAME_SEARCH_BYTES = 144,
};

void python_greenlets_free(struct python_greenlets *greenlets)
{
	hash_free(&greenlets->known, NULL);
}

/* An object that is moved or freed meanwhile leads to another list's head, or nowhere. */
static void search_generation(struct python_greenlets *greenlets, uint64_t collector, size_t index)
{
	struct python_heap *heap = greenlets->heap;
	uint64_t last_head = collector + heap->at.gc_frozen;
	struct python_loop_guard guard = { 0 };
	uint64_t link = index + 1 == PYTHON_GENERATIONS
				? last_head
				: collector + heap->at.gc_generations + index * GENERATION_SIZE;

	for (size_t seen = 1; seen <= MOST_OBJECTS; seen++) {
		link = python_word(heap, link, 0) & ~(uint64_t)LINK_FLAGS;
		/* Pages read at different times can close a loop. */
		if (!link || python_loops(&guard, link) || (link >= collector && link <= last_head))
			return;
		if (python_kind_of(heap, link + LINK_SIZE) == PYTHON_GREENLET &&
		    greenlets->known.count < PYTHON_MOST_WAITERS)
			hash_put(&greenlets->known, link + LINK_SIZE,
				 (void *)(uintptr_t)(link + LINK_SIZE));
	}
}

static void search(struct python_greenlets *greenlets, uint64_t interp)
{
	for (size_t i = 0; i < PYTHON_GENERATIONS; i++) {
		if (clock_now() < greenlets->next_search_ns[i])
			continue;

		uint64_t start_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);

		search_generation(greenlets, interp + greenlets->heap->at.interp_gc, i);
		greenlets->next_search_ns[i] =
			clock_now() +
			SEARCH_RARITY * (clock_read(CLOCK_THREAD_CPUTIME_ID) - start_ns);
	}
}

static int32_t search_frame(struct python_heap *heap, uint64_t address)
{
	for (int32_t offset = 8; offset < FRAME_SEARCH_BYTES; offset += 8)
		if (python_kind_of(heap, python_word(heap, address, offset)) == PYTHON_FRAME)
			return offset;
	return 0;
}

/* Tells by the size of greenlet's own type, which is the last before `object`. */
static bool has_part_apart(struct python_heap *heap, uint64_t greenlet)
{
	uint64_t type = python_word(heap, greenlet, heap->at.object_type);

	for (int depth = 0; depth < PYTHON_MOST_BASES; depth++) {
		uint64_t base = python_word(heap, type, heap->at.type_base);

		if (!python_word(heap, base, heap->at.type_base))
			break;
		type = base;
	}
	return python_word(heap, type, heap->at.type_size) ==
	       heap->at.object_size + APART_POINTER + sizeof(uint64_t);
}

/* Its layout differs between releases, but a greenlet holds one frame, and only while parked. */
static uint64_t find_top_frame(struct python_greenlets *greenlets, uint64_t greenlet)
{
	struct python_heap *heap = greenlets->heap;
	uint64_t state = greenlet;

	if (!greenlets->frame_offset)
		greenlets->frame_is_apart = has_part_apart(heap, greenlet);
	if (greenlets->frame_is_apart)
		state = python_word(heap, greenlet, heap->at.object_size + APART_POINTER);
	if (!greenlets->frame_offset)
		greenlets->frame_offset = search_frame(heap, state);
	return greenlets->frame_offset ? python_word(heap, state, greenlets->frame_offset) : 0;
}

static bool read_greenlet(void *reader, uint64_t greenlet, struct python_frames *frames)
{
	struct python_greenlets *greenlets = reader;
	struct python_heap *heap = greenlets->heap;
	uint64_t top = find_top_frame(greenlets, greenlet);

	if (python_kind_of(heap, top) != PYTHON_FRAME)
		return false;
	if (heap->at.frame_object_frame)
		top = python_word(heap, top, heap->at.frame_object_frame);
	if (!python_frames_add_chain(frames, heap, top))
		return false;
	/* Shims lie on a stack that others now use, so greenlet unlinks them when it parks. */
	vec_each(frame, &frames->list)
		if (frame->is_shim && frame->previous)
			return false;
	return true;
}

/* Before an object is freed, its link backwards is cleared of all but flags. */
static bool is_gone(void *item, void *context)
{
	uint64_t greenlet = (uintptr_t)item;

	return python_kind_of(context, greenlet) != PYTHON_GREENLET ||
	       python_word(context, greenlet, -LINK_SIZE / 2) <= LINK_FLAGS;
}

void python_greenlets_list(struct python_greenlets *greenlets, uint64_t interp,
			   python_waiter_vec *waiters)
{
	const char *name = intern("greenlet");
	void *greenlet;

	search(greenlets, interp);
	hash_remove_if(&greenlets->known, is_gone, greenlets->heap);
	hash_each(greenlet, &greenlets->known)
		vec_push(waiters, (struct python_waiter){ .read = read_greenlet,
							  .reader = greenlets,
							  .object = (uintptr_t)greenlet,
							  .name = name });
}
