#include "stack/java/threads.h"

#include <assert.h>
#include <string.h>

#include "util/vec.h"

enum {
	MOST_THREADS = 1 << 20,
	SPARE_ENTRIES = 1024,
	/* Not just one: a thread that attaches again may get its old address, but a new place. */
	KNOWN_RUN = 8,
	BATCH = 32,
};

struct entry {
	uint64_t address, os_thread;
	uint64_t root; /* where the reference to its java.lang.Thread is */
	pid_t tid;
	uint64_t round; /* in which all that was last read */
	char *name;	/* the last that could be read */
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

void java_threads_begin(struct java_threads *threads)
{
	threads->round++;
	threads->listed = false;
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

/*
 * Fills in entries from their addresses; `tid` is 0 where that fails. Each thread's structures lie
 * on pages of their own, so this goes round the cache of pages.
 */
static void read_entries(const struct java_threads *threads, struct entry *entries, size_t count)
{
	const struct java_vm *vm = threads->heap->vm;
	const struct java_layout *layout = &vm->layout;
	struct memory_piece pieces[2 * BATCH];
	size_t used = 0;

	assert(count <= BATCH);
	for (struct entry *entry = entries; entry < entries + count; entry++) {
		entry->round = threads->round;
		entry->os_thread = entry->tid = 0;
		entry->root = entry->address + layout->thread_object;
		pieces[used++] = (struct memory_piece){ entry->address + layout->thread_os,
							&entry->os_thread, 8, false };
		if (java_has(layout->handle_object))
			pieces[used++] = (struct memory_piece){ entry->root + layout->handle_object,
								&entry->root, 8, false };
	}
	memory_read_pieces(vm->memory, pieces, used);
	for (size_t i = 0; i < count; i++)
		pieces[i] = (struct memory_piece){ entries[i].os_thread + layout->os_thread_id,
						   &entries[i].tid, 4, false };
	memory_read_pieces(vm->memory, pieces, count);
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

	for (size_t left = most_listed(vm) / BATCH; left; left--) {
		struct entry batch[BATCH] = { 0 };
		size_t count = 0;

		while (count < BATCH && (batch[count].address = take_thread(vm, &cursor)))
			count++;
		read_entries(threads, batch, count);
		for (const struct entry *entry = batch; entry < batch + count; entry++) {
			const struct entry *known = hash_get(&threads->by_tid, entry->tid);

			run = known && known->address == entry->address ? run + 1 : 0;
			if (run == KNOWN_RUN)
				return true;
			if (!run && entry->tid > 0)
				vec_push(found, *entry);
		}
		if (count < BATCH)
			return !cursor.left;
	}
	return false;
}

static void learn_new_threads(struct java_threads *threads)
{
	const struct java_vm *vm = threads->heap->vm;
	size_t alive = memory_u32(vm->memory, vm->layout.thread_count_at);
	entry_vec found = { 0 };

	if (threads->listed)
		return;
	threads->listed = true;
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
static uint64_t object_at(const struct java_threads *threads, uint64_t root, uint64_t thread)
{
	uint64_t object = java_heap_follow_root(threads->heap, root);

	return memory_u64(threads->heap->vm->memory, object + threads->owner_field) == thread
		       ? object
		       : 0;
}

uint64_t java_threads_object_of(const struct java_threads *threads, uint64_t thread)
{
	const struct java_vm *vm = threads->heap->vm;
	uint64_t root = thread + vm->layout.thread_object;

	if (java_has(vm->layout.handle_object))
		root = memory_u64(vm->memory, root + vm->layout.handle_object);
	return object_at(threads, root, thread);
}

uint64_t java_threads_mounted(const struct java_threads *threads, uint64_t thread)
{
	const struct java_vm *vm = threads->heap->vm;
	uint64_t root;

	if (!java_has(vm->layout.thread_virtual) ||
	    !memory_read_now(vm->memory,
			     thread + vm->layout.thread_virtual + vm->layout.handle_object, &root,
			     sizeof(root)))
		return 0;
	return java_heap_follow_root(threads->heap, root);
}

/* NULL unless the thread at the entry's address still has that id. */
static struct entry *current_entry(struct java_threads *threads, pid_t tid)
{
	struct entry *entry = hash_get(&threads->by_tid, tid);

	if (entry && entry->round != threads->round)
		read_entries(threads, entry, 1);
	return entry && entry->tid == tid ? entry : NULL;
}

static struct entry *find_entry(struct java_threads *threads, pid_t tid)
{
	struct entry *entry = current_entry(threads, tid);

	if (entry && object_at(threads, entry->root, entry->address))
		return entry;
	learn_new_threads(threads);
	return current_entry(threads, tid);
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
	const struct entry *entry = find_entry(threads, tid);

	return entry ? object_at(threads, entry->root, entry->address) : 0;
}

const char *java_threads_name(struct java_threads *threads, pid_t tid)
{
	struct entry *entry = find_entry(threads, tid);

	if (!entry)
		return NULL;

	uint64_t object = object_at(threads, entry->root, entry->address);
	uint64_t string =
		object ? java_heap_follow(threads->heap, object + threads->name_field) : 0;
	char name[JAVA_TEXT_SIZE];

	if (string && java_heap_string(threads->heap, string, name) &&
	    (!entry->name || strcmp(entry->name, name) != 0)) {
		free(entry->name);
		entry->name = xstrdup(name);
	}
	return entry->name && *entry->name ? entry->name : NULL;
}
