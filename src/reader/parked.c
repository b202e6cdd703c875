/* Gathers the goroutines, virtual threads, greenlets and tasks of a process into groups. */
#include "reader/local.h"
#include "util/clock.h"

enum {
	/* Beyond so many groups, those that differ only in what they wait for are one. */
	MOST_GROUPS_BY_WAIT = 1024,
};

struct gathering {
	struct tick *tick;
	struct tick_process *process;
	struct hash places; /* of the groups, counting from 1 */
	uint64_t now_ns;
};

static uint64_t key_of(const struct parked_group *group)
{
	uint64_t key = hash_mix(group->stack->id, (uintptr_t)group->name);

	key = hash_mix(hash_mix(key, (uintptr_t)group->reason), (uintptr_t)group->created_by);
	return hash_mix(hash_mix(key, group->kind), group->wait_id);
}

static void add(void *context, const struct parked *parked)
{
	struct gathering *gathering = context;
	__auto_type groups = &gathering->process->parked;
	struct parked_group group = {
		.name = parked->name,
		.reason = parked->reason,
		.activity = wait_activity(parked->kind ?: WAIT_OTHER),
		.kind = parked->kind ?: WAIT_OTHER,
		.wait_id = parked->wait_id,
		.stack = stack_pool_add(&gathering->tick->stacks, parked->at, parked->depth),
		.created_by = parked->created_by,
	};
	size_t place = (size_t)hash_get(&gathering->places, key_of(&group));

	if (!place && groups->count >= MOST_GROUPS_BY_WAIT) {
		group.wait_id = 0;
		place = (size_t)hash_get(&gathering->places, key_of(&group));
	}
	if (!place) {
		vec_push(groups, group);
		place = groups->count;
		hash_put(&gathering->places, key_of(&group), (void *)place);
	}

	struct parked_group *kept = &groups->at[place - 1];

	kept->count += parked->count;
	if (parked->waited_ns && parked->waited_ns < gathering->now_ns)
		kept->since_ns =
			MIN(kept->since_ns ?: UINT64_MAX, gathering->now_ns - parked->waited_ns);
}

void parked_read(struct target *target, struct tick *tick, struct tick_process *process)
{
	struct gathering gathering = { .tick = tick, .process = process, .now_ns = clock_now() };

	target_each_parked(target, add, &gathering);
	hash_free(&gathering.places, NULL);
}
