#include "stack/java/parked.h"

#include <string.h>

#include "stack/java/virtual.h"
#include "util/intern.h"

#define BASE_FRAME "jdk.internal.vm.Continuation.enter"

/* The constants of VirtualThread.state for an unmounted thread. No version has them all. */
static const struct state {
	const char *constant;
	const char *reason; /* as Thread.getState() says it */
	enum java_parking parking;
} states[] = {
	{ "PARKED", "WAITING", JAVA_PARKED },	{ "TIMED_PARKED", "TIMED_WAITING", JAVA_PARKED },
	{ "WAIT", "WAITING", JAVA_IN_WAIT },	{ "TIMED_WAIT", "TIMED_WAITING", JAVA_IN_WAIT },
	{ "BLOCKED", "BLOCKED", JAVA_BLOCKED }, { "RUNNABLE", "RUNNABLE", JAVA_READY },
	{ "UNPARKED", "RUNNABLE", JAVA_READY }, { "UNBLOCKED", "RUNNABLE", JAVA_READY },
	{ "YIELDED", "RUNNABLE", JAVA_READY },
};

struct group {
	struct parked parked;
	const struct location *at[];
};

struct reading {
	struct java_jvm *jvm;
	uint32_t state_field, continuation_field;
	uint32_t numbers[ARRAY_SIZE(states)]; /* 0, which is NEW, where a constant is absent */
	java_location_vec stack;
	struct hash groups;
};

static void learn_fields(struct reading *reading)
{
	struct java_jvm *jvm = reading->jvm;
	uint64_t class = jvm->waits.containers.virtual_class;

	reading->state_field = java_heap_field(&jvm->vm, class, "state");
	reading->continuation_field = java_heap_field(&jvm->vm, class, "cont");
	for (size_t i = 0; i < ARRAY_SIZE(states); i++) {
		uint64_t field = java_heap_static(&jvm->heap, class, states[i].constant);

		reading->numbers[i] = field ? memory_u32(jvm->vm.memory, field) : 0;
	}
}

/* NULL unless it is unmounted. */
static const struct state *state_of(const struct reading *reading, uint64_t thread)
{
	uint32_t number = memory_u32(reading->jvm->vm.memory, thread + reading->state_field);

	for (size_t i = 0; number && i < ARRAY_SIZE(states); i++)
		if (reading->numbers[i] == number)
			return &states[i];
	return NULL;
}

static bool reaches_base(const java_location_vec *stack)
{
	const struct frame_list *frames =
		stack->count ? atomic_load(&stack->at[stack->count - 1]->frames) : NULL;

	return frames && !strcmp(frames->at[frames->count - 1].name, BASE_FRAME);
}

static bool is_alike(const void *item, const void *wanted)
{
	const struct parked *a = item, *b = wanted;

	return a->reason == b->reason && a->kind == b->kind && a->wait_id == b->wait_id &&
	       a->depth == b->depth && !memcmp(a->at, b->at, a->depth * sizeof(void *));
}

static void count_in_group(struct reading *reading, const struct parked *parked)
{
	size_t size = parked->depth * sizeof(void *);
	uint64_t key = hash_mix(hash_bytes(parked->at, size), parked->wait_id);
	struct group *group = hash_find(&reading->groups, key, is_alike, parked);

	if (!group) {
		group = xmalloc(sizeof(*group) + size);
		group->parked = *parked;
		group->parked.at = memcpy(group->at, parked->at, size);
		hash_add(&reading->groups, key, group);
	}
	group->parked.count++;
}

static void read_thread(struct reading *reading, uint64_t thread)
{
	struct java_jvm *jvm = reading->jvm;
	const struct state *state = state_of(reading, thread);
	uint64_t continuation = java_heap_follow(&jvm->heap, thread + reading->continuation_field);
	java_location_vec *stack = &reading->stack;

	if (!state || !continuation)
		return;
	stack->count = 0;
	/* It may have been mounted since its state was read, and then no frame can be trusted. */
	if (!java_virtual_frames(jvm, continuation, stack) || !reaches_base(stack)) {
		stack->count = 0;
		vec_push(stack, location_cut());
	}

	struct parked parked = { .reason = state->reason, .at = stack->at, .depth = stack->count };

	java_waits_read_parked(&jvm->waits, thread, state->parking, &parked);
	count_in_group(reading, &parked);
}

void java_parked_each(struct java_jvm *jvm, size_t most, parked_fn *visit, void *context)
{
	struct reading reading = { .jvm = jvm };
	java_object_vec threads = { 0 };
	struct group *group;

	java_containers_list(&jvm->waits.containers, most, &threads);
	if (threads.count)
		learn_fields(&reading);
	vec_each(thread, &threads)
		read_thread(&reading, *thread);
	hash_each(group, &reading.groups) {
		group->parked.name = intern("virtual thread");
		group->parked.reason = intern(group->parked.reason);
		visit(context, &group->parked);
	}
	hash_free(&reading.groups, free);
	vec_free(&reading.stack);
	vec_free(&threads);
}
