#include "stack/java/threads.h"

#include <string.h>

#include "util/vec.h"

enum {
	MOST_THREADS = 1 << 20,
	SPARE_ENTRIES = 1024,
	/* Not just one: a thread that attaches again may get its old address, but a new place. */
	KNOWN_RUN = 8,
};

struct entry {
	uint64_t address;
	pid_t tid;
	char *name; /* the last that could be read */
};

typedef VEC(struct entry) entry_vec;

void java_threads_open(struct java_threads *threads, const struct java_heap *heap)
{
	const struct java_vm *vm = heap->vm;
	uint64_t class = memory_u64(vm->memory, vm->layout.thread_class_at);

	threads->heap = heap;
	threads->class = class;
	threads->name_field = java_heap_field(vm, class, "name");
	threads->owner_field = java_heap_field(vm, class, "eetop");
}

static void free_entry(void *item)
{
	struct entry *entry = item;

	if (entry)
		free(entry->name);
	free(entry);
}

void java_threads_close(struct java_threads *threads)
{
	hash_free(&threads->by_tid, free_entry);
}

static pid_t tid_of(const struct java_vm *vm, uint64_t thread)
{
	uint64_t os_thread = memory_u64(vm->memory, thread + vm->layout.thread_os);

	return (pid_t)memory_u32(vm->memory, os_thread + vm->layout.os_thread_id);
}

/* Goes through the threads from the newest: an array from its end, or up to 11 a linked list. */
struct cursor {
	uint64_t thread;
	uint64_t array, left;
};

static struct cursor first_thread(const struct java_vm *vm)
{
	const struct java_layout *layout = &vm->layout;

	if (!java_has(layout->threads_at))
		return (struct cursor){ .thread = memory_u64(vm->memory, layout->first_thread_at) };

	uint64_t list = memory_u64(vm->memory, layout->threads_at);

	return (struct cursor){
		.array = memory_u64(vm->memory, list + layout->threads_data),
		.left = memory_u32(vm->memory, list + layout->threads_length),
	};
}

static uint64_t take_thread(const struct java_vm *vm, struct cursor *cursor)
{
	uint64_t thread = cursor->thread;

	if (cursor->left)
		return memory_u64(vm->memory, cursor->array + 8 * --cursor->left);
	if (thread)
		cursor->thread = memory_u64(vm->memory, thread + vm->layout.thread_next);
	return thread;
}

/* How far to follow a list that may be changing, or be no list. */
static size_t most_listed(const struct java_vm *vm)
{
	size_t expected = memory_u32(vm->memory, vm->layout.thread_count_at);

	return MIN(expected + SPARE_ENTRIES, MOST_THREADS);
}

uint64_t java_threads_search(const struct java_threads *threads, java_thread_match_fn *matches,
			     void *context)
{
	const struct java_vm *vm = threads->heap->vm;
	struct cursor cursor = first_thread(vm);

	for (size_t left = most_listed(vm); left; left--) {
		uint64_t thread = take_thread(vm, &cursor);

		if (!thread || matches(context, thread))
			return thread;
	}
	return 0;
}

/*
 * Collects the threads that are newer than the known ones, so that a search for a thread that
 * is not listed costs little. False if the list changed under us, which could leave a gap.
 */
static bool list_new_threads(const struct java_threads *threads, entry_vec *found)
{
	const struct java_vm *vm = threads->heap->vm;
	struct cursor cursor = first_thread(vm);
	size_t run = 0;

	for (size_t left = most_listed(vm); left; left--) {
		uint64_t thread = take_thread(vm, &cursor);

		if (!thread)
			return !cursor.left;

		pid_t tid = tid_of(vm, thread);
		const struct entry *known = hash_get(&threads->by_tid, tid);

		run = known && known->address == thread ? run + 1 : 0;
		if (run == KNOWN_RUN)
			return true;
		if (!run && tid > 0)
			vec_push(found, (struct entry){ .address = thread, .tid = tid });
	}
	return false;
}

static void learn_new_threads(struct java_threads *threads)
{
	const struct java_vm *vm = threads->heap->vm;
	size_t alive = memory_u32(vm->memory, vm->layout.thread_count_at);
	entry_vec found = { 0 };

	/* Nothing tells us that a thread has ended, so start afresh when most have. */
	if (threads->by_tid.count > 2 * MIN(alive, MOST_THREADS) + SPARE_ENTRIES)
		java_threads_close(threads);
	if (list_new_threads(threads, &found)) {
		vec_each(entry, &found) {
			struct entry *copy = xmalloc(sizeof(*copy));

			*copy = *entry;
			free_entry(hash_put(&threads->by_tid, entry->tid, copy));
		}
	}
	vec_free(&found);
}

/* The object points back at its JavaThread, which shows that it has not been moved. */
uint64_t java_threads_object_of(const struct java_threads *threads, uint64_t thread)
{
	const struct java_vm *vm = threads->heap->vm;
	uint64_t root = thread + vm->layout.thread_object;

	if (java_has(vm->layout.handle_object))
		root = memory_u64(vm->memory, root + vm->layout.handle_object);

	uint64_t object = java_heap_follow_root(threads->heap, root);

	return memory_u64(vm->memory, object + threads->owner_field) == thread ? object : 0;
}

uint64_t java_threads_current(const struct java_threads *threads, uint64_t thread)
{
	const struct java_vm *vm = threads->heap->vm;

	if (!java_has(vm->layout.thread_virtual))
		return java_threads_object_of(threads, thread);
	return java_heap_follow_root(threads->heap,
				     memory_u64(vm->memory, thread + vm->layout.thread_virtual +
								    vm->layout.handle_object));
}

static struct entry *find_entry(struct java_threads *threads, pid_t tid)
{
	const struct java_vm *vm = threads->heap->vm;
	struct entry *entry = hash_get(&threads->by_tid, tid);

	if (entry && tid_of(vm, entry->address) == tid &&
	    java_threads_object_of(threads, entry->address))
		return entry;
	learn_new_threads(threads);
	entry = hash_get(&threads->by_tid, tid);
	return entry && tid_of(vm, entry->address) == tid ? entry : NULL;
}

uint64_t java_threads_find(struct java_threads *threads, pid_t tid)
{
	const struct entry *entry = find_entry(threads, tid);

	return entry ? entry->address : 0;
}

pid_t java_threads_tid(struct java_threads *threads, uint64_t thread)
{
	pid_t tid = thread ? tid_of(threads->heap->vm, thread) : 0;

	return tid > 0 && java_threads_find(threads, tid) == thread ? tid : 0;
}

uint64_t java_threads_object(struct java_threads *threads, pid_t tid)
{
	uint64_t thread = java_threads_find(threads, tid);

	return thread ? java_threads_object_of(threads, thread) : 0;
}

const char *java_threads_name(struct java_threads *threads, pid_t tid)
{
	struct entry *entry = find_entry(threads, tid);

	if (!entry)
		return NULL;

	uint64_t object = java_threads_object_of(threads, entry->address);
	uint64_t string =
		object ? java_heap_follow(threads->heap, object + threads->name_field) : 0;
	char name[JAVA_TEXT_SIZE];

	if (string && java_heap_string(threads->heap, string, name) &&
	    (!entry->name || strcmp(entry->name, name))) {
		free(entry->name);
		entry->name = xstrdup(name);
	}
	return entry->name && *entry->name ? entry->name : NULL;
}
