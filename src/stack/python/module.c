/* CPython's entry in the walker's table of runtimes. */
#include <string.h>

#include "stack/python/detect.h"
#include "stack/python/gil.h"
#include "stack/python/greenlets.h"
#include "stack/python/merge.h"
#include "stack/python/snapshot.h"
#include "stack/python/tasks.h"
#include "stack/python/waits.h"
#include "stack/runtime.h"
#include "util/i18n.h"
#include "util/intern.h"

enum {
	NAMING_INTERPRETERS = 16, /* the oldest, in which threads' names are sought */
};

struct python {
	struct target *target;
	struct python_build build;
	struct python_heap heap, fresh; /* `lasting` and `heap` in struct python_threads */
	struct prefetch prefetch;
	struct python_threads threads;
	struct python_codes codes;
	struct python_merger merger;
	struct python_snapshot snapshot; /* of the walk in progress */

	struct python_waits waits;

	struct python_global active_threads[NAMING_INTERPRETERS];
	struct python_hint name_hint;
	char thread_name[PYTHON_TEXT_BYTES];

	bool sought_extensions; /* in this round */

	struct python_tasks tasks;
	struct python_greenlets greenlets;
};

static void find_loop(struct python *python)
{
	static const char *const names[][2] = {
		{ "_PyEval_EvalFrameDefault", "_PyEval_EvalFrameDefault.cold" },
		{ "PyEval_EvalFrameEx", "PyEval_EvalFrameEx.cold" },
	};
	const char *const *parts = names[python->heap.minor == PYTHON_2];

	for (size_t i = 0; i < ARRAY_SIZE(python->merger.loop); i++) {
		struct python_range *range = &python->merger.loop[i];

		range->start =
			target_symbol(python->target, &python->build.file, parts[i], &range->size);
	}
}

static bool read_fresh(void *memory, uint64_t address, void *out, size_t size)
{
	return memory_read_now(memory, address, out, size);
}

static void *attach(struct target *target)
{
	struct python_build build;

	if (!python_detect(target, &build))
		return NULL;

	struct python *python = xcalloc(1, sizeof(*python));

	python->target = target;
	python->build = build;
	python->heap = (struct python_heap){ .memory = target_memory(target),
					     .minor = build.layout.minor,
					     .at = build.layout.offsets };
	python->fresh = python->heap;
	python->fresh.memory = memory_open_custom(read_fresh, python->heap.memory);
	python->fresh.prefetch = &python->prefetch;
	python->prefetch.memory = python->heap.memory;
	python->merger.heap = python->greenlets.heap = &python->heap;
	python->threads.heap = &python->fresh;
	python->threads.lasting = &python->heap;
	python->threads.roots = build.roots;
	python->waits.threads = python->waits.holders.threads = &python->threads;
	python->waits.codes = &python->codes;
	python->threads.pthread_offset = target_pthread_offset(target);
	for (size_t i = 0; i < NAMING_INTERPRETERS; i++)
		python->active_threads[i] =
			(struct python_global){ .module = "threading", .name = "_active" };
	python_tasks_init(&python->tasks, &python->heap);
	if (build.readable && build.layout.minor <= 12)
		find_loop(python);
	python->snapshot.threads = &python->threads;
	python->snapshot.rounds = &python->codes.rounds;
	python->snapshot.loop_start = python->merger.loop[0].start;
	return python;
}

static void detach(void *state)
{
	struct python *python = state;

	python_waits_free(&python->waits);
	python_greenlets_free(&python->greenlets);
	vec_free(&python->snapshot.frames.list);
	python_codes_free(&python->codes);
	python_threads_free(&python->threads);
	prefetch_free(&python->prefetch);
	python_heap_free(&python->heap);
	python_heap_free(&python->fresh);
	memory_close(python->fresh.memory);
	free(python);
}

static const char *describe(void *state)
{
	const struct python *python = state;

	return python->build.name;
}

static void begin(void *state)
{
	struct python *python = state;

	python->codes.rounds.round++;
	python->sought_extensions = false;
	python_threads_forget(&python->threads);
}

/* They may be imported at any time, and are never unloaded. */
static void seek_extensions(struct python *python)
{
	const struct mapping *file;

	if (python->sought_extensions)
		return;
	python->sought_extensions = true;
	if (!python->merger.greenlet.size &&
	    (file = python_find_extension(python->target, "_greenlet.")))
		python->merger.greenlet =
			(struct python_range){ file->start, file->end - file->start };
	if (python->heap.minor >= 14 && !python->tasks.published) {
		file = python_find_extension(python->target, "_asyncio.");
		python->tasks.published = target_section(
			python->target, file ? file : &python->build.file, ".AsyncioDebug", NULL);
	}
}

static void show_gil(struct python *python, struct walk *walk)
{
	if (python->snapshot.holds_gil)
		walk->note = intern(_("holds the GIL"));
	else if (python_gil_awaited(&python->threads, &walk->sample->registers))
		walk->wait = intern("GIL");
}

/* A creation cannot be sampled again: keep the inner calls whose code can still be read. */
static void finish_creator(struct python *python, struct walk *walk)
{
	struct python_frames *frames = &python->snapshot.frames;
	bool whole = python_snapshot_take(&python->snapshot, walk);
	size_t named = python_frames_name(frames, &python->codes, &python->heap);

	frames->cut |= !whole || named < frames->list.count;
	frames->list.count = named;
	if (named)
		python_merge(&python->merger, frames, python->snapshot.cframe, walk);
}

static bool finish(void *state, struct walk *walk)
{
	struct python *python = state;
	struct python_frames *frames = &python->snapshot.frames;

	if (!python->build.readable)
		return true;
	seek_extensions(python);
	if (walk->sample->kind == RAW_CREATOR) {
		finish_creator(python, walk);
		return true;
	}
	interp_naming_begin(&python->codes.rounds, walk->sample);
	if (!python_snapshot_take(&python->snapshot, walk) ||
	    python_frames_name(frames, &python->codes, &python->heap) < frames->list.count ||
	    !interp_naming_holds(&python->codes.rounds, walk->sample))
		return false;
	show_gil(python, walk);
	return python_merge(&python->merger, frames, python->snapshot.cframe, walk);
}

static const char *thread_name(void *state, UNUSED pid_t own_tid, uint64_t thread_pointer)
{
	struct python *python = state;
	struct python_heap *heap = &python->heap;
	const char *attribute = heap->minor == PYTHON_2 ? "_Thread__name" : "_name";

	if (!python->build.readable)
		return NULL;

	const python_interp_vec *interps = python_interps(&python->threads);

	/* The main interpreter's name comes first: to the others the thread may be a dummy. */
	for (size_t i = 0; i < MIN(interps->count, NAMING_INTERPRETERS); i++) {
		uint64_t active =
			python_global_get(heap, interps->at[interps->count - 1 - i].address,
					  &python->active_threads[i]);
		uint64_t thread = python_dict_get_number(
			heap, active, thread_pointer - python->threads.pthread_offset);

		if (python_text(heap, python_attribute(heap, thread, attribute, &python->name_hint),
				python->thread_name))
			return python->thread_name;
	}
	return NULL;
}

static void read_wait(void *state, const struct waiter *waiter, struct wait_reading *reading)
{
	struct python *python = state;

	if (python->build.readable)
		python_waits_read(&python->waits, waiter, reading);
}

static void each_parked(void *state, parked_fn *visit, void *context)
{
	struct python *python = state;
	python_waiter_vec waiters = { 0 };

	if (!python->build.readable)
		return;

	uint64_t interp = python_main_interp(&python->threads);

	seek_extensions(python);
	python_tasks_list(&python->tasks, interp, &waiters);
	if (python->merger.greenlet.size && python->build.layout.free_threaded)
		target_add_note(python->target,
				N_("Parked greenlets cannot be found in a free-threaded Python."));
	else if (python->merger.greenlet.size && !python->heap.at.gc_frozen)
		target_add_note(python->target,
				N_("Parked greenlets cannot be found before Python 3.9."));
	else if (python->merger.greenlet.size && interp)
		python_greenlets_list(&python->greenlets, interp, &waiters);
	python_parked_visit(&waiters, &python->codes, &python->heap, visit, context);
	vec_free(&waiters);
}

static bool plan(void *state, struct abi_plan *any_plan)
{
	struct python *python = state;
	struct abi_python_plan words;

	if (!python->build.readable)
		return false;
	memory_forget(python->heap.memory);
	python_threads_forget(&python->threads);

	bool final = python_threads_plan(&python->threads, &words);

	*any_plan = (struct abi_plan){ .interp = ABI_INTERP_PYTHON };
	memcpy(any_plan->words, &words, sizeof(words));
	return final;
}

const struct runtime_ops python_runtime = {
	.attach = attach,
	.detach = detach,
	.describe = describe,
	.begin = begin,
	.finish = finish,
	.thread_name = thread_name,
	.read_wait = read_wait,
	.each_parked = each_parked,
	.plan = plan,
};
