#include "stack/python/snapshot.h"

#include <string.h>

#include "stack/python/gil.h"
#include "stack/python/nesting.h"

enum {
	/* The builds of Debian and conda-forge have filled in their CFrame after 186 at most. */
	PROLOGUE_BYTES = 208,
};

static bool holds_gil_now(struct python_threads *threads, uint64_t state)
{
	return python_gil_holder(threads, python_thread_gil(threads, state)) == state;
}

static bool is_innermost_local(const struct walk *walk, uint64_t address)
{
	return walk->frames.count > 1 && walk->frames.at[0].sp <= address &&
	       address < walk->frames.at[1].sp;
}

static bool is_in_register(const struct walk *walk, uint64_t value)
{
	for (size_t i = 0; i < ABI_REGISTERS; i++)
		if (walk->sample->registers.r[i] == value)
			return true;
	return false;
}

/*
 * In 3.11 and 3.12 the loop publishes its CFrame before it fills it in, so near the loop's start
 * the CFrame may still describe an earlier call. Code that every call passes lies there too.
 */
static bool may_be_entering(const struct python_snapshot *snapshot, const struct walk *walk)
{
	return snapshot->threads->heap->minor >= 11 && is_innermost_local(walk, snapshot->cframe) &&
	       walk->frames.at[0].pc - snapshot->loop_start < PROLOGUE_BYTES;
}

/* The thread stays there for as long as it waits for a CPU, so sampling it again is no cure. */
static bool read_entering(struct python_snapshot *snapshot, const struct walk *walk, uint64_t top)
{
	struct python_heap *heap = snapshot->threads->heap;
	uint64_t outer = python_word(heap, snapshot->cframe, heap->at.cframe_previous);
	uint64_t caller = python_word(heap, outer, heap->at.cframe_frame);

	/* A shim on top is what an earlier call left behind: this one has yet to begin. */
	if (is_innermost_local(walk, top)) {
		snapshot->cframe = outer;
		return python_frames_add_chain(&snapshot->frames, heap, caller);
	}
	if (!is_in_register(walk, top) || !python_frames_add_chain(&snapshot->frames, heap, top))
		return false;
	/* A generator of an earlier call has no caller, and the stale link may lead to none. */
	if (!caller && snapshot->frames.list.count == 1)
		return false;
	vec_each(frame, &snapshot->frames.list)
		if (frame->is_shim || frame->previous == caller)
			return frame->previous == caller;
	return false;
}

static bool read_memory(struct python_snapshot *snapshot, const struct walk *walk, uint64_t state)
{
	struct python_threads *threads = snapshot->threads;
	struct python_heap *heap = threads->heap;
	struct python_frames *frames = &snapshot->frames;
	bool is_still = walk->sample->kind == RAW_STILL;

	snapshot->state = state;
	if (!snapshot->state)
		return true;
	snapshot->cframe = python_word(heap, snapshot->state, heap->at.thread_cframe);
	snapshot->holds_gil = holds_gil_now(threads, snapshot->state);

	uint64_t top = python_thread_top_frame(heap, snapshot->state);

	if (may_be_entering(snapshot, walk))
		return is_still && read_entering(snapshot, walk, top);
	if (!python_frames_add_chain(frames, heap, top))
		return false;
	/* Of a running thread that BPF did not find, only frames that stand still will do. */
	return is_still || (python_frames_unchanged(frames, heap, 0, frames->list.count) &&
			    python_thread_top_frame(heap, snapshot->state) == top);
}

static bool read_copy(struct python_snapshot *snapshot, const struct walk *walk)
{
	struct python_heap *heap = snapshot->threads->heap;
	struct abi_python_copy copy;
	size_t size = MIN(walk->sample->interp_size, sizeof(copy));
	size_t count = (size - offsetof(struct abi_python_copy, frames)) / sizeof(copy.frames[0]);

	memcpy(&copy, walk->sample->interp, size);
	snapshot->state = copy.thread;
	snapshot->cframe = copy.cframe;
	/* An early plan for a free-threaded build has the main thread in place of the holder. */
	snapshot->holds_gil =
		python_gil_copied_holder(snapshot->threads, &copy.gil) == copy.thread &&
		(!heap->at.runtime_main_thread || holds_gil_now(snapshot->threads, copy.thread));
	if (may_be_entering(snapshot, walk) ||
	    !python_frames_add_copy(&snapshot->frames, heap, &copy, count))
		return false;
	if (walk->sample->kind == RAW_RUNNING)
		python_frames_extend(&snapshot->frames, heap);
	return true;
}

static bool has_copy(const struct walk *walk)
{
	return walk->sample->interp_size >= offsetof(struct abi_python_copy, frames);
}

/* Appends the frames of an interpreter that has called into the one read so far. */
static bool read_outer(struct python_snapshot *snapshot, const struct walk *walk, uint64_t state)
{
	struct python_heap *heap = snapshot->threads->heap;
	struct python_frames *frames = &snapshot->frames;
	uint64_t cframe = python_word(heap, state, heap->at.thread_cframe);
	size_t first = frames->list.count;

	if (!python_frames_add_chain(frames, heap, python_thread_top_frame(heap, state)) ||
	    frames->list.count == first)
		return false;
	frames->list.at[first].cframe = cframe;
	return walk->sample->kind == RAW_STILL ||
	       python_frames_unchanged(frames, heap, first, frames->list.count);
}

static bool read_nested(struct python_snapshot *snapshot, struct walk *walk)
{
	struct python_nested nested[PYTHON_MOST_NESTED];
	size_t count = python_nesting_find(snapshot->threads, walk, nested), inner = 0;

	if (has_copy(walk) && !read_copy(snapshot, walk))
		return false;
	while (inner < count && nested[inner].state != snapshot->state)
		inner++;
	/* BPF finds the innermost state for sure only through the GIL. */
	if (snapshot->frames.list.count && (snapshot->holds_gil || !inner)) {
		if (count && inner == count)
			return false;
	} else {
		inner = 0;
		python_frames_clear(&snapshot->frames);
		if (!read_memory(snapshot, walk, count ? nested[0].state : 0))
			return false;
	}
	for (size_t i = inner + 1; i < count && !snapshot->frames.cut; i++)
		if (!read_outer(snapshot, walk, nested[i].state))
			return false;
	return true;
}

bool python_snapshot_take(struct python_snapshot *snapshot, struct walk *walk)
{
	struct python_threads *threads = snapshot->threads;
	const struct raw_sample *sample = walk->sample;

	python_frames_clear(&snapshot->frames);
	snapshot->state = snapshot->cframe = 0;
	snapshot->holds_gil = false;
	/* A page that was read for another thread may be older than this sample. */
	memory_forget(threads->heap->memory);
	if (sample->kind == RAW_CREATOR)
		return !has_copy(walk) || read_copy(snapshot, walk);
	if (python_interps(threads)->count > 1)
		return read_nested(snapshot, walk);
	if (has_copy(walk))
		return read_copy(snapshot, walk);
	if (sample->kind == RAW_STILL)
		prefetch_begin(threads->heap->prefetch, sample->registers.thread_pointer,
			       snapshot->rounds->round, sample);

	bool whole = read_memory(snapshot, walk,
				 python_thread_find(threads, sample->registers.thread_pointer));

	prefetch_end(threads->heap->prefetch);
	return whole;
}
