#include "stack/python/tasks.h"

#include <string.h>

#include "util/intern.h"
#include "util/text.h"

enum {
	MOST_AWAITS = 1024,
	MOST_SET_SLOTS = 4 * PYTHON_MOST_WAITERS,
	SET_ENTRY_SIZE = 16,
	TASK_SEARCH_BYTES = 256,
	/* Places in _asyncio's table of offsets. */
	PUBLISHED_TASK_LINK = 6 * 8,
	PUBLISHED_THREAD_TASKS = 12 * 8,
};

void python_tasks_init(struct python_tasks *tasks, struct python_heap *heap)
{
	*tasks = (struct python_tasks){
		.heap = heap,
		.registry = { .module = "asyncio.tasks",
			      .name = heap->minor >= 12 ? "_scheduled_tasks" : "_all_tasks" },
	};
}

static int32_t search_coroutine(struct python_heap *heap, uint64_t task)
{
	uint64_t type = python_word(heap, task, heap->at.object_type);
	uint64_t size = python_word(heap, type, heap->at.type_size);

	for (uint32_t offset = heap->at.object_size; offset < MIN(size, TASK_SEARCH_BYTES);
	     offset += 8)
		if (python_kind_of(heap, python_word(heap, task, offset)) == PYTHON_GENERATOR)
			return offset;
	return 0;
}

/* No header declares a Task. It holds one coroutine, and its name comes next. */
static uint64_t read_c_task(struct python_tasks *tasks, uint64_t task, int32_t after_coroutine)
{
	struct python_heap *heap = tasks->heap;

	if (!tasks->coroutine_offset)
		tasks->coroutine_offset = search_coroutine(heap, task);
	return tasks->coroutine_offset
		       ? python_word(heap, task, tasks->coroutine_offset + after_coroutine)
		       : 0;
}

static uint64_t coroutine_of(struct python_tasks *tasks, uint64_t task)
{
	return python_kind_of(tasks->heap, task) == PYTHON_TASK
		       ? read_c_task(tasks, task, 0)
		       : python_attribute(tasks->heap, task, "_coro", &tasks->coroutine_hint);
}

static bool is_numbered(const char *name)
{
	static const char prefix[] = "Task-";
	const char *number = name + strlen(prefix);

	return text_starts_with(name, prefix) && !number[strspn(number, "0123456789")];
}

/* Tasks that asyncio only numbered all go by one name. */
static const char *name_of(struct python_tasks *tasks, uint64_t task)
{
	uint64_t name = python_kind_of(tasks->heap, task) == PYTHON_TASK
				? read_c_task(tasks, task, sizeof(uint64_t))
				: python_attribute(tasks->heap, task, "_name", &tasks->name_hint);
	char text[PYTHON_TEXT_BYTES];

	if (!python_text(tasks->heap, name, text) || is_numbered(text))
		return intern("asyncio task");
	return interp_parked_name(text);
}

/* 0 unless it is waiting. */
static uint64_t waiting_frame(struct python_heap *heap, uint64_t generator)
{
	const struct python_offsets *at = &heap->at;

	if (heap->minor >= 11)
		return (int8_t)python_word(heap, generator, at->generator_state) <
				       at->state_executing
			       ? generator + at->generator_frame
			       : 0;

	uint64_t frame = python_word(heap, generator, at->generator_frame);

	if (heap->minor == 10)
		return (int8_t)python_word(heap, frame, at->frame_state) < at->state_executing
			       ? frame
			       : 0;
	return python_word(heap, frame, at->frame_top) ? frame : 0;
}

/* What a frame awaits is on top of its stack of values; from 3.15, under one more. */
static uint64_t awaited_by(struct python_heap *heap, uint64_t frame)
{
	const struct python_offsets *at = &heap->at;
	uint64_t top = python_word(heap, frame, at->frame_top);

	if (at->frame_values) {
		uint64_t values = heap->minor == 10 ? python_word(heap, frame, at->frame_values)
						    : frame + at->frame_values;

		top = values + sizeof(uint64_t) * (uint32_t)top;
	}

	uint64_t awaited = python_reference(heap, top, heap->minor >= 15 ? -16 : -8);

	return python_kind_of(heap, awaited) == PYTHON_RESUMER ? python_first_field(heap, awaited)
							       : awaited;
}

/* A frame that has not begun has no values: what lies there is its last argument. */
static bool has_begun(struct python_heap *heap, uint64_t generator,
		      const struct python_frame *frame)
{
	if (heap->minor < 11)
		return (int32_t)frame->position.instruction >= 0;
	return (int8_t)python_word(heap, generator, heap->at.generator_state) !=
	       heap->at.state_created;
}

static void reverse(struct python_frames *frames)
{
	for (size_t i = 0, j = frames->list.count; i + 1 < j; i++, j--) {
		struct python_frame outer = frames->list.at[i];

		frames->list.at[i] = frames->list.at[j - 1];
		frames->list.at[j - 1] = outer;
	}
}

static bool read_task(void *reader, uint64_t task, struct python_frames *frames)
{
	struct python_tasks *tasks = reader;
	struct python_heap *heap = tasks->heap;
	struct python_loop_guard guard = { 0 };

	for (uint64_t generator = coroutine_of(tasks, task);
	     python_kind_of(heap, generator) == PYTHON_GENERATOR;) {
		uint64_t frame = waiting_frame(heap, generator);

		if (!frame || frames->list.count == MOST_AWAITS ||
		    python_loops(&guard, generator) || !python_frames_add_one(frames, heap, frame))
			return false;
		if (!has_begun(heap, generator, &frames->list.at[frames->list.count - 1]))
			break;
		generator = awaited_by(heap, frame);
	}
	reverse(frames);
	return true;
}

static void add_task(struct python_tasks *tasks, uint64_t task, python_waiter_vec *waiters)
{
	vec_push(waiters, (struct python_waiter){ .read = read_task,
						  .reader = tasks,
						  .object = task,
						  .name = name_of(tasks, task) });
}

static void list_registry(struct python_tasks *tasks, uint64_t interp, python_waiter_vec *waiters)
{
	struct python_heap *heap = tasks->heap;
	uint64_t registry = python_global_get(heap, interp, &tasks->registry);
	uint64_t set = python_attribute(heap, registry, "data", &tasks->data_hint);

	if (python_kind_of(heap, set) != PYTHON_SET)
		return;

	uint64_t table = python_word(heap, set, heap->at.set_table);
	uint64_t mask = python_word(heap, set, heap->at.set_mask);

	for (uint64_t i = 0; i <= mask && i < MOST_SET_SLOTS; i++) {
		uint64_t reference;

		if (!memory_read(heap->memory, table + i * SET_ENTRY_SIZE, &reference,
				 sizeof(reference)))
			break;
		if (python_kind_of(heap, reference) == PYTHON_WEAKREF &&
		    waiters->count < PYTHON_MOST_WAITERS)
			add_task(tasks, python_first_field(heap, reference), waiters);
	}
}

/* From 3.14 each thread has a ring of its tasks. */
static void list_rings(struct python_tasks *tasks, uint64_t interp, python_waiter_vec *waiters)
{
	struct python_heap *heap = tasks->heap;
	uint64_t link_offset = python_word(heap, tasks->published, PUBLISHED_TASK_LINK);
	uint64_t ring_offset = python_word(heap, tasks->published, PUBLISHED_THREAD_TASKS);
	uint64_t state = python_word(heap, interp, heap->at.interp_threads);
	struct python_loop_guard guard = { 0 };

	for (int i = 0; i < PYTHON_MOST_THREADS && !python_loops(&guard, state) && state; i++) {
		uint64_t link = state + ring_offset;

		while (waiters->count < PYTHON_MOST_WAITERS) {
			uint64_t next = python_word(heap, link, 0);

			/* Checking the link back ends a ring that changed while it was read. */
			if (next == state + ring_offset || python_word(heap, next, 8) != link ||
			    python_kind_of(heap, next - link_offset) != PYTHON_TASK)
				break;
			add_task(tasks, next - link_offset, waiters);
			link = next;
		}
		state = python_word(heap, state, heap->at.thread_next);
	}
}

void python_tasks_list(struct python_tasks *tasks, uint64_t interp, python_waiter_vec *waiters)
{
	list_registry(tasks, interp, waiters);
	if (tasks->published)
		list_rings(tasks, interp, waiters);
}
