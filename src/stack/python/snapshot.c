#include "stack/python/snapshot.h"

#include <string.h>

enum {
	/* The builds of Debian and conda-forge have filled in their CFrame after 186 at most. */
	PROLOGUE_BYTES = 208,
};

static bool is_held_by(const struct abi_python_gil *gil, uint64_t state)
{
	return gil->locked == 1 && gil->holder == state;
}

static bool holds_gil_now(struct python_threads *threads, uint64_t state)
{
	uint64_t address = python_thread_gil(threads, state) + threads->heap->at.gil_holder;
	struct abi_python_gil gil;

	return memory_read(threads->heap->memory, address, &gil, sizeof(gil)) &&
	       is_held_by(&gil, state);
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

static bool read_memory(struct python_snapshot *snapshot, const struct walk *walk)
{
	struct python_threads *threads = snapshot->threads;
	struct python_heap *heap = threads->heap;
	struct python_frames *frames = &snapshot->frames;
	bool is_still = walk->sample->kind == RAW_STILL;

	snapshot->state = python_thread_find(threads, walk->sample->registers.thread_pointer);
	if (!snapshot->state)
		return true;
	snapshot->cframe = python_word(heap, snapshot->state, heap->at.thread_cframe);
	snapshot->holds_gil = holds_gil_now(threads, snapshot->state);

	uint64_t top = python_thread_top_frame(threads, snapshot->state);

	if (may_be_entering(snapshot, walk))
		return is_still && read_entering(snapshot, walk, top);
	if (!python_frames_add_chain(frames, heap, top))
		return false;
	/* Of a running thread that BPF did not find, only frames that stand still will do. */
	return is_still || (python_frames_unchanged(frames, heap, 0, frames->list.count) &&
			    python_thread_top_frame(threads, snapshot->state) == top);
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
		is_held_by(&copy.gil, copy.thread) &&
		(!heap->at.runtime_main_thread || holds_gil_now(snapshot->threads, copy.thread));
	if (may_be_entering(snapshot, walk) ||
	    !python_frames_add_copy(&snapshot->frames, heap, &copy, count))
		return false;
	if (walk->sample->kind == RAW_RUNNING)
		python_frames_extend(&snapshot->frames, heap);
	return true;
}

bool python_snapshot_take(struct python_snapshot *snapshot, const struct walk *walk)
{
	python_frames_clear(&snapshot->frames);
	snapshot->state = snapshot->cframe = 0;
	snapshot->holds_gil = false;
	/* A page that was read for another thread may be older than this sample. */
	memory_forget(snapshot->threads->heap->memory);
	if (walk->sample->interp_size >= offsetof(struct abi_python_copy, frames))
		return read_copy(snapshot, walk);
	return walk->sample->kind == RAW_CREATOR || read_memory(snapshot, walk);
}
