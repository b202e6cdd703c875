#include "stack/java/wait.h"

#include <stdio.h>
#include <string.h>

#include "stack/java/monitor.h"
#include "util/text.h"

/* The bits of Thread.threadStatus, which are JVMTI's. */
enum {
	STATUS_TERMINATED = 0x2,
	STATUS_ENDLESS = 0x10,
	STATUS_SLEEPING = 0x40,
	STATUS_IN_WAIT = 0x100,
	STATUS_PARKED = 0x200,
	STATUS_BLOCKED = 0x400,
};

enum {
	VIRTUAL_TERMINATED = 99, /* in VirtualThread.state */
	/* Among more, a monitor's owner may be missed: each look has to read them all. */
	MOST_SEARCHED_VIRTUAL_THREADS = 20000,
};

#define CONCURRENT "java.util.concurrent."
#define OWNABLE CONCURRENT "locks.AbstractOwnableSynchronizer"

struct rule {
	const char *prefix;
	enum wait_kind kind;
	const char *shown; /* the class that a programmer knows, if the object is of an inner one */
};

/* By the class of the object that a thread is parked on, or the nearest superclass that is here. */
static const struct rule class_rules[] = {
	{ CONCURRENT "locks.ReentrantLock$", WAIT_LOCK, CONCURRENT "locks.ReentrantLock" },
	{ CONCURRENT "locks.ReentrantReadWriteLock$", WAIT_RWLOCK,
	  CONCURRENT "locks.ReentrantReadWriteLock" },
	{ CONCURRENT "locks.StampedLock", WAIT_RWLOCK, NULL },
	{ CONCURRENT "locks.AbstractQueuedSynchronizer$", WAIT_CONDITION,
	  CONCURRENT "locks.Condition" },
	{ CONCURRENT "locks.AbstractQueuedLongSynchronizer$", WAIT_CONDITION,
	  CONCURRENT "locks.Condition" },
	{ CONCURRENT "Semaphore$", WAIT_SEMAPHORE, CONCURRENT "Semaphore" },
	{ CONCURRENT "CountDownLatch$", WAIT_CONDITION, CONCURRENT "CountDownLatch" },
	{ CONCURRENT "Phaser$", WAIT_CONDITION, CONCURRENT "Phaser" },
	{ CONCURRENT "CompletableFuture$", WAIT_FUTURE, CONCURRENT "CompletableFuture" },
	{ CONCURRENT "FutureTask", WAIT_FUTURE, NULL },
	{ CONCURRENT "ForkJoinTask", WAIT_FUTURE, CONCURRENT "ForkJoinTask" },
	{ CONCURRENT "SynchronousQueue", WAIT_CHANNEL, CONCURRENT "SynchronousQueue" },
	{ CONCURRENT "LinkedTransferQueue", WAIT_CHANNEL, CONCURRENT "LinkedTransferQueue" },
	{ CONCURRENT "Exchanger", WAIT_CHANNEL, NULL },
};

/* By the method that the program called, where the object says too little or there is none. */
static const struct rule call_rules[] = {
	{ "java.lang.Thread.join", WAIT_JOIN, "java.lang.Thread" },
	{ "java.lang.Thread.sleep", WAIT_SLEEP, "" },
	{ CONCURRENT "ForkJoinTask.", WAIT_FUTURE, CONCURRENT "ForkJoinTask" },
	{ CONCURRENT "FutureTask.get", WAIT_FUTURE, CONCURRENT "FutureTask" },
	{ "sun.nio.ch.Poller.poll", WAIT_OTHER, "" },
	{ "com.google.common.util.concurrent.AbstractFuture", WAIT_FUTURE,
	  "com.google.common.util.concurrent.AbstractFuture" },
};

/* The frames between such a call and the sleep. */
static const char *const plumbing[] = {
	"java.lang.Object.wait", "java.lang.VirtualThread.",   "java.lang.System$",
	"jdk.internal.misc.",	 "jdk.internal.vm.",	       "sun.misc.Unsafe.",
	CONCURRENT "locks.",	 CONCURRENT "CountDownLatch.",
};

struct owner {
	pid_t tid;
	uint64_t unmounted; /* or else a VirtualThread, or 0 */
};

struct blocker_class {
	enum wait_kind kind;  /* WAIT_NONE if no rule knows it */
	uint32_t owner_field; /* or 0 */
	char name[WAIT_TEXT_BYTES];
};

void java_waits_open(struct java_waits *waits, struct java_threads *threads)
{
	const struct java_vm *vm = threads->heap->vm;

	waits->threads = threads;
	waits->containers.threads = threads;
	waits->blocker_field = java_heap_field(vm, threads->class, "parkBlocker");
	waits->fields_field = java_heap_field(vm, threads->class, "holder");
	waits->status_field = java_heap_field(vm, threads->class, "threadStatus");
}

void java_waits_begin(struct java_waits *waits)
{
	hash_free(&waits->classes, free);
	hash_free(&waits->owners, free);
	vec_free(&waits->virtual_threads);
	waits->identities.round++;
}

void java_waits_close(struct java_waits *waits)
{
	java_waits_begin(waits);
	java_identities_free(&waits->identities);
}

/* Of a java.lang.Thread; 0 for a virtual one. */
static uint32_t status_of(struct java_waits *waits, uint64_t object)
{
	const struct java_heap *heap = waits->threads->heap;

	if (object && waits->fields_field)
		object = java_heap_follow(heap, object + waits->fields_field);
	if (object && !waits->status_field)
		waits->status_field =
			java_heap_field(heap->vm, java_heap_class_of(heap, object), "threadStatus");
	return object && waits->status_field
		       ? memory_u32(heap->vm->memory, object + waits->status_field)
		       : 0;
}

static const struct rule *find_rule(const struct rule *rules, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (text_starts_with(name, rules[i].prefix))
			return &rules[i];
	return NULL;
}

static bool is_plumbing(const struct frame *frame)
{
	for (size_t i = 0; i < ARRAY_SIZE(plumbing); i++)
		if (text_starts_with(frame->name, plumbing[i]))
			return true;
	return false;
}

static const struct rule *find_call_rule(const struct location *const *at, size_t depth)
{
	for (size_t i = 0; i < depth; i++) {
		const struct frame_list *frames = atomic_load(&at[i]->frames);

		for (const struct frame *frame = frames->at; frame < frames->at + frames->count;
		     frame++)
			if (frame->kind == FRAME_JAVA && !is_plumbing(frame))
				return find_rule(call_rules, ARRAY_SIZE(call_rules), frame->name);
	}
	return NULL;
}

static void apply_call_rule(const struct rule *call, struct wait_reading *reading)
{
	if (call && reading->wait.kind == WAIT_CONDITION) {
		reading->wait.kind = call->kind;
		text_copy(reading->object, sizeof(reading->object), call->shown);
	}
}

/* Static synchronized methods lock a java.lang.Class, which is shown as in "Ledger.class". */
static void name_object(const struct java_heap *heap, uint64_t object, struct wait_reading *reading)
{
	const struct java_vm *vm = heap->vm;
	uint64_t class = java_heap_class_of(heap, object);
	bool is_class = class == memory_u64(vm->memory, vm->layout.class_class_at);
	char name[JAVA_TEXT_SIZE];

	if (is_class)
		class = memory_u64(vm->memory,
				   object + memory_u32(vm->memory, vm->layout.mirror_class_at));
	if (object && java_heap_class_name(vm, class, name))
		snprintf(reading->object, sizeof(reading->object), "%.150s%s", name,
			 is_class ? ".class" : "");
}

/* The JavaThread that runs a java.lang.Thread, be that a platform thread or a mounted one; or 0. */
static uint64_t runner_of(const struct java_threads *threads, uint64_t object)
{
	struct memory *memory = threads->heap->vm->memory;
	uint64_t thread = memory_u64(memory, object + threads->owner_field);

	if (thread)
		return java_threads_object_of(threads, thread) == object ? thread : 0;

	uint64_t carrier = java_heap_get(threads->heap, object, "carrierThread");

	thread = carrier ? memory_u64(memory, carrier + threads->owner_field) : 0;
	return thread && java_threads_mounted(threads, thread) == object ? thread : 0;
}

/* For a holder that has no thread of the kernel's. A virtual one is spelled as its toString()
 * begins. */
static void name_holder(const struct java_waits *waits, uint64_t object,
			struct wait_reading *reading)
{
	const struct java_heap *heap = waits->threads->heap;
	uint64_t string = java_heap_follow(heap, object + waits->threads->name_field);
	uint32_t id_field = java_heap_field(heap->vm, waits->threads->class, "tid");
	char name[JAVA_TEXT_SIZE] = "";

	if (string)
		java_heap_string(heap, string, name);
	if (java_heap_get(heap, object, "scheduler"))
		snprintf(reading->holder_name, sizeof(reading->holder_name),
			 "VirtualThread[#%u%s%.36s]",
			 memory_u32(heap->vm->memory, object + id_field), *name ? "," : "", name);
	else
		text_copy(reading->holder_name, sizeof(reading->holder_name), name);
}

static const struct owner *owner_of(struct java_waits *waits, uint64_t monitor)
{
	const struct java_heap *heap = waits->threads->heap;
	struct owner *owner = hash_get(&waits->owners, monitor);

	if (owner)
		return owner;
	owner = xcalloc(1, sizeof(*owner));
	hash_put(&waits->owners, monitor, owner);
	owner->tid = java_threads_tid(waits->threads, java_monitor_owner(waits->threads, monitor));
	if (!owner->tid && java_monitor_may_be_virtual(heap->vm, monitor)) {
		if (!waits->virtual_threads.count)
			java_containers_list(&waits->containers, MOST_SEARCHED_VIRTUAL_THREADS,
					     &waits->virtual_threads);
		owner->unmounted =
			java_monitor_virtual_owner(heap, monitor, &waits->virtual_threads);
	}
	return owner;
}

static void read_entering(struct java_waits *waits, uint64_t monitor, struct wait_reading *reading)
{
	const struct java_heap *heap = waits->threads->heap;
	const struct owner *owner = owner_of(waits, monitor);

	reading->wait.kind = WAIT_MONITOR;
	reading->wait.id = monitor;
	reading->wait.endless = true;
	name_object(heap, java_monitor_object(heap, monitor), reading);
	reading->holder_own_tid = owner->tid;
	if (owner->unmounted)
		name_holder(waits, owner->unmounted, reading);
}

/* Thread.join() is a wait() on the other thread. */
static void read_object_wait(struct java_waits *waits, uint64_t monitor, const struct rule *call,
			     struct wait_reading *reading)
{
	struct java_threads *threads = waits->threads;
	uint64_t object = java_monitor_object(threads->heap, monitor);

	reading->wait.kind = WAIT_CONDITION;
	reading->wait.id = monitor + 1; /* apart from the threads that wait to enter it */
	name_object(threads->heap, object, reading);
	if (call && call->kind == WAIT_JOIN &&
	    java_heap_is_instance(threads->heap, object, threads->class))
		reading->holder_own_tid = java_threads_tid(threads, runner_of(threads, object));
}

static const struct blocker_class *find_class(struct java_waits *waits, uint64_t address)
{
	const struct java_vm *vm = waits->threads->heap->vm;
	struct blocker_class *class = hash_get(&waits->classes, address);
	char name[JAVA_TEXT_SIZE];

	if (class)
		return class;
	class = xcalloc(1, sizeof(*class));
	hash_put(&waits->classes, address, class);
	for (size_t depth = 0;
	     depth < JAVA_MOST_SUPERCLASSES && java_heap_class_name(vm, address, name);
	     depth++, address = java_heap_super(vm, address)) {
		const struct rule *rule = find_rule(class_rules, ARRAY_SIZE(class_rules), name);

		if (!depth)
			text_copy(class->name, sizeof(class->name), name);
		if (rule && !class->kind) {
			class->kind = rule->kind;
			if (rule->shown)
				text_copy(class->name, sizeof(class->name), rule->shown);
		}
		if (!strcmp(name, OWNABLE))
			class->owner_field = java_heap_field(vm, address, "exclusiveOwnerThread");
	}
	return class;
}

/* Whether a field still has the value that this round has read. */
static bool is_unchanged(const struct java_heap *heap, uint64_t field)
{
	size_t size = heap->narrow_references ? 4 : 8;
	uint64_t then = 0, now = 0;

	return memory_read(heap->vm->memory, field, &then, size) &&
	       memory_read_now(heap->vm->memory, field, &now, size) && then == now;
}

static bool has_ended(struct java_waits *waits, uint64_t object)
{
	const struct java_heap *heap = waits->threads->heap;
	uint32_t status = status_of(waits, object);
	uint32_t state_field =
		status ? 0 : java_heap_field(heap->vm, java_heap_class_of(heap, object), "state");

	if (state_field && java_heap_get(heap, object, "scheduler"))
		return memory_u32(heap->vm->memory, object + state_field) == VIRTUAL_TERMINATED;
	return status == STATUS_TERMINATED;
}

static void read_lock_owner(struct java_waits *waits, uint64_t field, struct wait_reading *reading)
{
	struct java_threads *threads = waits->threads;
	uint64_t owner = java_heap_follow(threads->heap, field);

	if (!java_heap_is_instance(threads->heap, owner, threads->class))
		return;
	reading->holder_own_tid = java_threads_tid(threads, runner_of(threads, owner));
	/* The owner may have unlocked and ended since the field was read. */
	if (reading->holder_own_tid || !is_unchanged(threads->heap, field))
		return;
	reading->wait.holder_gone = has_ended(waits, owner);
	name_holder(waits, owner, reading);
}

/* What a java.lang.Thread is parked on. */
struct blocker {
	uint64_t object; /* or 0 */
	const struct blocker_class *class;
	enum wait_kind kind;
};

static struct blocker blocker_of(struct java_waits *waits, uint64_t thread)
{
	const struct java_heap *heap = waits->threads->heap;
	struct blocker blocker = { .kind = WAIT_CONDITION };

	blocker.object = thread ? java_heap_follow(heap, thread + waits->blocker_field) : 0;
	if (!blocker.object)
		return blocker;
	blocker.class = find_class(waits, java_heap_class_of(heap, blocker.object));
	/* A synchronizer of the program's own is a lock if it has an owner. */
	if (blocker.class->kind)
		blocker.kind = blocker.class->kind;
	else if (blocker.class->owner_field &&
		 java_heap_follow(heap, blocker.object + blocker.class->owner_field))
		blocker.kind = WAIT_LOCK;
	return blocker;
}

static uint64_t hash_stack(const struct location *const *at, size_t depth)
{
	return hash_bytes(at, depth * sizeof(void *));
}

static void read_park(struct java_waits *waits, uint64_t object, const struct waiter *waiter,
		      struct wait_reading *reading)
{
	struct blocker blocker = blocker_of(waits, object);
	uint64_t place = hash_mix(hash_stack(waiter->at, waiter->depth), waiter->own_tid);
	struct wait *wait = &reading->wait;

	wait->kind = blocker.kind;
	if (!blocker.object)
		return;
	wait->id =
		java_identity_of(&waits->identities, waits->threads->heap, blocker.object, place);
	text_copy(reading->object, sizeof(reading->object), blocker.class->name);
	if (blocker.class->owner_field)
		read_lock_owner(waits, blocker.object + blocker.class->owner_field, reading);
}

static uint64_t monitor_in(const struct java_vm *vm, uint64_t thread, uint64_t offset)
{
	return java_has(offset) && java_has(vm->layout.monitor_owner) &&
			       java_has(vm->layout.monitor_object)
		       ? memory_u64(vm->memory, thread + offset)
		       : 0;
}

void java_waits_read(struct java_waits *waits, const struct waiter *waiter,
		     struct wait_reading *reading)
{
	struct java_threads *threads = waits->threads;
	const struct java_vm *vm = threads->heap->vm;
	uint64_t thread = java_threads_find(threads, waiter->own_tid);

	if (!thread)
		return;

	uint64_t object = java_threads_object(threads, waiter->own_tid);
	uint32_t status = status_of(waits, object);
	bool at_monitor = status & (STATUS_BLOCKED | STATUS_IN_WAIT);
	uint64_t entering = at_monitor ? monitor_in(vm, thread, vm->layout.thread_entering) : 0;
	uint64_t waiting = at_monitor ? monitor_in(vm, thread, vm->layout.thread_waiting) : 0;
	const struct rule *call = find_call_rule(waiter->at, waiter->depth);
	struct wait_reading found = {
		.wait = { .call = reading->wait.call, .endless = status & STATUS_ENDLESS },
	};

	/* After notify(), a thread in wait() is blocked until it gets the monitor back. */
	if (entering || (waiting && status & STATUS_BLOCKED))
		read_entering(waits, entering ? entering : waiting, &found);
	else if (waiting && status & STATUS_IN_WAIT)
		read_object_wait(waits, waiting, call, &found);
	else if (status & STATUS_PARKED)
		read_park(waits, java_threads_mounted(threads, thread) ?: object, waiter, &found);
	else if (status & STATUS_SLEEPING)
		found.wait.kind = WAIT_SLEEP;
	else
		return;
	apply_call_rule(call, &found);
	/* It has just been given the lock. */
	if (found.holder_own_tid == waiter->own_tid && found.wait.kind != WAIT_JOIN)
		found.holder_own_tid = 0;
	*reading = found;
}

void java_waits_read_parked(struct java_waits *waits, uint64_t thread, enum java_parking parking,
			    struct parked *parked)
{
	const struct java_heap *heap = waits->threads->heap;
	struct blocker blocker = { .kind = parking == JAVA_READY ? WAIT_OTHER : WAIT_CONDITION };

	if (parking == JAVA_BLOCKED) {
		if (!waits->waiter_field)
			waits->waiter_field =
				java_heap_injected_field(heap->vm, waits->containers.virtual_class);
		parked->kind = WAIT_MONITOR;
		parked->wait_id = java_monitor_blocking(heap, thread, waits->waiter_field);
		return;
	}
	if (parking == JAVA_PARKED)
		blocker = blocker_of(waits, thread);

	const struct rule *call = find_call_rule(parked->at, parked->depth);

	parked->kind = call && blocker.kind == WAIT_CONDITION ? call->kind : blocker.kind;
	if (parked->kind == WAIT_LOCK || parked->kind == WAIT_RWLOCK ||
	    parked->kind == WAIT_SEMAPHORE)
		parked->wait_id = java_identity_of(&waits->identities, heap, blocker.object,
						   hash_stack(parked->at, parked->depth));
}
