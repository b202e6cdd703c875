#include "stack/ruby/index.h"

enum {
	MOST_POINTERS = 1 << 17,
	MOST_BLOCKERS = 1 << 18,
};

void ruby_index_free(struct ruby_index *index)
{
	hash_free(&index->by_pointer, NULL);
	hash_free(&index->blockers, NULL);
}

void ruby_index_forget(struct ruby_index *index)
{
	index->has_pointers = index->has_blockers = false;
}

static void add_pointer(void *context, uint64_t thread)
{
	struct ruby_index *index = context;
	uint64_t pointer = ruby_thread_pointer(index->vm, thread);

	if (ruby_thread_runs_on(index->vm, thread, pointer))
		hash_put(&index->by_pointer, pointer, (void *)(uintptr_t)thread);
}

uint64_t ruby_index_find(struct ruby_index *index, uint64_t thread_pointer)
{
	const struct ruby_vm *vm = index->vm;

	if (!ruby_vm_has_threads(vm) || !thread_pointer)
		return 0;

	uint64_t thread = (uintptr_t)hash_get(&index->by_pointer, thread_pointer);

	if (ruby_thread_runs_on(vm, thread, thread_pointer))
		return thread;
	if (vm->tls_module) {
		if (index->by_pointer.count >= MOST_POINTERS)
			hash_free(&index->by_pointer, NULL);
		thread = ruby_thread_find(vm, thread_pointer);
		if (thread)
			hash_put(&index->by_pointer, thread_pointer, (void *)(uintptr_t)thread);
		return thread;
	}
	if (index->has_pointers)
		return 0;
	index->has_pointers = true;
	hash_free(&index->by_pointer, NULL);
	ruby_threads_each(vm, add_pointer, index);
	return (uintptr_t)hash_get(&index->by_pointer, thread_pointer);
}

/* False for a key that is there already, as in a list that leads in a circle. */
static bool add_blocker(struct ruby_index *index, uint64_t key, uint64_t thread)
{
	return ruby_is_pointer(key) && index->blockers.count < MOST_BLOCKERS &&
	       !hash_put(&index->blockers, key, (void *)(uintptr_t)thread);
}

/*
 * No header declares a mutex, and its owner has grown from one word to two within a series. The
 * link comes next, and then the list of waiters.
 */
static uint64_t next_mutex(struct ruby_index *index, uint64_t mutex)
{
	for (uint64_t offset = 8; offset <= 16 && !index->mutex_next; offset += 8)
		if (ruby_is_list(index->vm, mutex + offset + 8))
			index->mutex_next = offset;
	return index->mutex_next ? ruby_word(index->vm, mutex + index->mutex_next) : 0;
}

/* How a mutex names its owner differs between versions, so the threads' own lists are read. */
static void add_blockers(void *context, uint64_t thread)
{
	struct ruby_index *index = context;
	const struct ruby_vm *vm = index->vm;
	uint64_t mutex = ruby_word(vm, thread + vm->layout->thread_mutexes);
	uint64_t joiner = ruby_word(vm, thread + vm->layout->thread_joiners);

	while (add_blocker(index, mutex, thread))
		mutex = next_mutex(index, mutex);
	while (joiner && add_blocker(index, ruby_word(vm, joiner + RUBY_JOINER_THREAD), thread))
		joiner = ruby_word(vm, joiner + RUBY_JOINER_NEXT);
}

static uint64_t find_blocker(struct ruby_index *index, uint64_t key)
{
	if (!index->has_blockers) {
		index->has_blockers = true;
		hash_free(&index->blockers, NULL);
		ruby_threads_each(index->vm, add_blockers, index);
	}
	return (uintptr_t)hash_get(&index->blockers, key);
}

uint64_t ruby_index_holder(struct ruby_index *index, uint64_t mutex)
{
	return find_blocker(index, mutex);
}

uint64_t ruby_index_joined(struct ruby_index *index, uint64_t thread)
{
	return find_blocker(index, thread);
}
