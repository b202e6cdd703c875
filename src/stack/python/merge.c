#include "stack/python/merge.h"

/* Both stacks are followed outwards together. */
struct cursor {
	const struct python_merger *merger;
	const struct python_frames *frames;
	struct walk *walk;
	size_t python, native; /* the next frame of each to be placed, and to be placed before */
	uint64_t cframe;
};

/* Moves to the native frame whose locals hold this address, or else beyond the last. */
static void seek_locals(struct cursor *cursor, uint64_t address)
{
	const struct walk *walk = cursor->walk;
	size_t count = walk->frames.count;

	for (size_t i = cursor->native; i + 1 < count; i++) {
		if (walk->frames.at[i].sp <= address && address < walk->frames.at[i + 1].sp) {
			cursor->native = i;
			return;
		}
	}
	if (count && address >= walk->frames.at[count - 1].sp && walk->cut)
		cursor->native = count;
}

/* Moves to the next native frame that is the interpreter's loop, if there is one. */
static void seek_loop(struct cursor *cursor, bool skip_this)
{
	const struct python_range *loop = cursor->merger->loop;
	const struct walk *walk = cursor->walk;

	for (size_t i = cursor->native + skip_this; i < walk->frames.count; i++) {
		if (python_range_holds(&loop[0], walk->frames.at[i].pc) ||
		    python_range_holds(&loop[1], walk->frames.at[i].pc)) {
			cursor->native = i;
			return;
		}
	}
	if (walk->cut)
		cursor->native = walk->frames.count;
}

/* 0 where the copy of the stack does not reach. */
static uint64_t read_cframe(const struct cursor *cursor, uint64_t cframe, int32_t field)
{
	uint64_t word;

	return cframe && walk_read(cursor->walk, cframe + field, &word, sizeof(word)) ? word : 0;
}

/* Moves to the native frame of the next frame's CFrame, and makes its caller's the present one. */
static void pop_cframe(struct cursor *cursor)
{
	const struct walk *walk = cursor->walk;
	uint64_t cframe = cursor->frames->list.at[cursor->python].cframe ?: cursor->cframe;
	uint64_t outer = read_cframe(cursor, cframe, cursor->merger->heap->at.cframe_previous);

	seek_locals(cursor, cframe ? cframe : UINT64_MAX);
	/* The outermost is not on the stack at all. */
	cursor->cframe = outer > cframe && (walk->cut || outer < walk->sp) ? outer : 0;
}

/* Inserts the frames up to `end`. */
static void place(struct cursor *cursor, size_t end)
{
	for (; cursor->python < end; cursor->python++) {
		const struct location *location = cursor->frames->list.at[cursor->python].location;

		if (location && cursor->walk->frames.count < WALK_MOST_FRAMES)
			walk_insert(cursor->walk, cursor->native++, location);
	}
}

/* Until 3.10 each frame has a run of the loop to itself. */
static bool merge_singly(struct cursor *cursor)
{
	for (size_t i = 0; i < cursor->frames->list.count; i++) {
		if (cursor->merger->heap->at.thread_cframe)
			pop_cframe(cursor);
		else
			seek_loop(cursor, i > 0);
		place(cursor, i + 1);
	}
	return true;
}

/* In 3.11 each run has a CFrame, which points at the innermost of its frames. */
static bool merge_by_cframes(struct cursor *cursor)
{
	const struct python_frames *frames = cursor->frames;

	while (cursor->python < frames->list.count) {
		pop_cframe(cursor);

		uint64_t next_run =
			read_cframe(cursor, cursor->cframe, cursor->merger->heap->at.cframe_frame);
		size_t end = cursor->python + 1;

		while (end < frames->list.count && frames->list.at[end].address != next_run &&
		       !frames->list.at[end].cframe)
			end++;
		/* A run points at its frame only a few instructions after it has begun. */
		if (next_run && end == frames->list.count && !frames->cut)
			return false;
		place(cursor, end);
	}
	return true;
}

/* From 3.12 each run's frames are followed by a shim among its locals. */
static bool merge_by_shims(struct cursor *cursor)
{
	const struct python_frames *frames = cursor->frames;

	for (size_t i = 0; i < frames->list.count; i++) {
		if (frames->list.at[i].is_shim) {
			seek_locals(cursor, frames->list.at[i].address);
			place(cursor, i + 1);
		}
	}
	if (cursor->python == frames->list.count)
		return true;
	/* Frames without a shim are those of a generator caught as it was unlinked. */
	if (!frames->cut)
		return false;
	place(cursor, frames->list.count);
	return true;
}

/* Greenlets take turns on one stack: what lies beyond a greenlet's base belongs to others. */
static void end_at_greenlet(const struct cursor *cursor)
{
	struct walk *walk = cursor->walk;
	const struct python_range *greenlet = &cursor->merger->greenlet;
	size_t end = cursor->native;

	while (end < walk->frames.count && !python_range_holds(greenlet, walk->frames.at[end].pc))
		end++;
	if (end == walk->frames.count)
		return;
	while (end < walk->frames.count && python_range_holds(greenlet, walk->frames.at[end].pc))
		end++;
	walk->frames.count = end;
	walk->cut = false;
}

/* A cut that lost only native frames is shown only where those are. */
static void mark_native_cut(struct walk *walk)
{
	struct frame mark = location_cut()->frames->at[0];

	mark.kind = FRAME_NATIVE;
	if (walk->frames.count < WALK_MOST_FRAMES) {
		walk_insert(walk, walk->frames.count, location_of(0, &mark, 1));
		walk->cut = false;
	}
}

bool python_merge(const struct python_merger *merger, const struct python_frames *frames,
		  uint64_t cframe, struct walk *walk)
{
	struct cursor cursor = {
		.merger = merger, .frames = frames, .walk = walk, .cframe = cframe
	};
	size_t native_count = walk->frames.count;
	int minor = merger->heap->minor;

	if (!(minor >= 12   ? merge_by_shims(&cursor)
	      : minor == 11 ? merge_by_cframes(&cursor)
			    : merge_singly(&cursor)))
		return false;
	if (frames->cut) {
		walk->frames.count = MIN(walk->frames.count, cursor.native + 1);
		walk->cut = true;
		return true;
	}
	end_at_greenlet(&cursor);
	if (walk->cut && walk->frames.count > native_count)
		mark_native_cut(walk);
	return true;
}
