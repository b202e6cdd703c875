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

	/* An ObjectWaiter, which the JVM does not describe. */
	WAITER_THREAD_HANDLE = 24,
	WAITER_MONITOR = 32,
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

bool java_monitor_may_be_virtual(const struct java_vm *vm, uint64_t monitor)
{
	uint64_t owner = memory_u64(vm->memory, monitor + vm->layout.monitor_owner);

	return java_has(vm->layout.thread_owner_id) && owner && owner != BEING_FREED;
}

static uint64_t find_virtual_by_id(const struct java_heap *heap, uint64_t id,
				   const java_object_vec *threads)
{
	uint32_t id_field =
		java_heap_field(heap->vm, java_heap_class_of(heap, threads->at[0]), "tid");

	vec_each(thread, threads)
		if (id_field && memory_u64(heap->vm->memory, *thread + id_field) == id)
			return *thread;
	return 0;
}

/* On unmounting, the lock stack is moved to the start of the newest chunk's room for frames. */
static bool chunk_has_locked(const struct java_heap *heap, uint64_t chunk, uint64_t object)
{
	const struct java_vm *vm = heap->vm;
	uint64_t class = java_heap_class_of(heap, chunk);
	uint64_t slot = chunk + (memory_u32(vm->memory, class + vm->layout.class_layout) & ~7U);
	uint32_t count_field = java_heap_injected_field(vm, class);
	size_t count = count_field ? java_vm_u16(vm, chunk + count_field) & 0xff : 0;

	/* A collector that has been through the chunk has turned them into references of the heap.
	 */
	for (size_t i = 0; i < MIN(count, LOCK_STACK_SIZE); i++, slot += 8)
		if (memory_u64(vm->memory, slot) == object ||
		    java_heap_follow(heap, slot) == object)
			return true;
	return false;
}

static uint64_t find_virtual_by_lock_stack(const struct java_heap *heap, uint64_t object,
					   const java_object_vec *threads)
{
	const struct java_vm *vm = heap->vm;
	uint32_t continuation_field =
		java_heap_field(vm, java_heap_class_of(heap, threads->at[0]), "cont");
	uint32_t tail_field = 0;

	vec_each(thread, threads) {
		uint64_t continuation = java_heap_follow(heap, *thread + continuation_field);

		if (continuation && !tail_field)
			tail_field =
				java_heap_field(vm, java_heap_class_of(heap, continuation), "tail");

		uint64_t chunk = continuation && tail_field
					 ? java_heap_follow(heap, continuation + tail_field)
					 : 0;

		if (chunk && object && chunk_has_locked(heap, chunk, object))
			return *thread;
	}
	return 0;
}

uint64_t java_monitor_virtual_owner(const struct java_heap *heap, uint64_t monitor,
				    const java_object_vec *threads)
{
	uint64_t owner = memory_u64(heap->vm->memory, monitor + heap->vm->layout.monitor_owner);

	if (!threads->count)
		return 0;
	return owner == ANONYMOUS ? find_virtual_by_lock_stack(
					    heap, java_monitor_object(heap, monitor), threads)
				  : find_virtual_by_id(heap, owner, threads);
}

uint64_t java_monitor_blocking(const struct java_heap *heap, uint64_t thread, uint32_t waiter_field)
{
	struct memory *memory = heap->vm->memory;
	uint64_t waiter = waiter_field ? memory_u64(memory, thread + waiter_field) : 0;

	if (!waiter || java_heap_follow_root(
			       heap, memory_u64(memory, waiter + WAITER_THREAD_HANDLE)) != thread)
		return 0;
	return memory_u64(memory, waiter + WAITER_MONITOR);
}
