/*
 * A thread that takes a free lock makes no monitor. The first to contend for the lock makes one,
 * and cannot always tell whose the lock is. So ObjectMonitor::_owner has several forms:
 *
 *   up to 23   a JavaThread, or the address of a lock record in the owner's stack
 *   from 24    the id of a java.lang.Thread
 *   from 21    ANONYMOUS: the object is on the owner's lock stack; or, from 24 with
 *              -XX:LockingMode=1, _stack_locker has the address of the lock record
 */
#include "stack/java/monitor.h"

enum {
	ANONYMOUS = 1,
	BEING_FREED = 2, /* or -1 in older versions */
	LOCK_STACK_SIZE = 8,
	FIRST_WITH_WEAK_HANDLE = 16,
};

struct search {
	const struct java_vm *vm;
	uint64_t wanted;
};

uint64_t java_monitor_object(const struct java_heap *heap, uint64_t monitor)
{
	const struct java_vm *vm = heap->vm;
	uint64_t root = monitor + vm->layout.monitor_object;

	if (vm->version >= FIRST_WITH_WEAK_HANDLE)
		root = memory_u64(vm->memory, root);
	return java_heap_follow_root(heap, root);
}

static bool has_id(void *context, uint64_t thread)
{
	const struct search *search = context;
	const struct java_vm *vm = search->vm;

	return memory_u64(vm->memory, thread + vm->layout.thread_owner_id) == search->wanted;
}

static bool is_at_or_has_on_stack(void *context, uint64_t thread)
{
	const struct search *search = context;
	const struct java_vm *vm = search->vm;
	uint64_t base = memory_u64(vm->memory, thread + vm->layout.thread_stack_base);
	uint64_t size = memory_u64(vm->memory, thread + vm->layout.thread_stack_size);

	return thread == search->wanted || (search->wanted < base && base - search->wanted <= size);
}

static bool has_on_lock_stack(void *context, uint64_t thread)
{
	const struct search *search = context;
	const struct java_vm *vm = search->vm;
	uint64_t stack = thread + vm->layout.thread_lock_stack;
	uint64_t slot = stack + vm->layout.lock_stack_base;
	/* The top is an offset from the thread, not from the stack. */
	uint64_t top = thread + memory_u32(vm->memory, stack + vm->layout.lock_stack_top);

	for (size_t i = 0; i < LOCK_STACK_SIZE && slot < top; i++, slot += 8)
		if (memory_u64(vm->memory, slot) == search->wanted)
			return true;
	return false;
}

static uint64_t find(struct java_threads *threads, java_thread_match_fn *matches, uint64_t wanted)
{
	struct search search = { threads->heap->vm, wanted };

	return wanted ? java_threads_search(threads, matches, &search) : 0;
}

static uint64_t find_anonymous(struct java_threads *threads, uint64_t monitor)
{
	const struct java_vm *vm = threads->heap->vm;
	uint64_t record =
		java_has(vm->layout.monitor_stack_locker)
			? memory_u64(vm->memory, monitor + vm->layout.monitor_stack_locker)
			: 0;

	if (record)
		return find(threads, is_at_or_has_on_stack, record);
	if (!java_has(vm->layout.thread_lock_stack))
		return 0;
	return find(threads, has_on_lock_stack, java_monitor_object(threads->heap, monitor));
}

uint64_t java_monitor_owner(struct java_threads *threads, uint64_t monitor)
{
	const struct java_vm *vm = threads->heap->vm;
	uint64_t owner = memory_u64(vm->memory, monitor + vm->layout.monitor_owner);

	if (!owner || owner == BEING_FREED || owner == UINT64_MAX)
		return 0;
	if (owner == ANONYMOUS)
		return find_anonymous(threads, monitor);
	if (java_has(vm->layout.thread_owner_id))
		return find(threads, has_id, owner);
	return java_threads_tid(threads, owner) ? owner
						: find(threads, is_at_or_has_on_stack, owner);
}
