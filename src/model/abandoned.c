#include "model/abandoned.h"

#include <string.h>

#include "util/clock.h"
#include "util/text.h"

/* A pool that starts all its threads at once is quicker than this. */
#define SHORTEST_SPAN_NS (2 * NS_PER_S)

enum {
	PARTS = 8,
	PARTS_WITH_BIRTHS = 4,
};

struct group {
	struct abandoned found;
	VEC(const struct thread *) threads;
};

/* A pool's worker runs again whenever there is work. One that has leaked does its task and stops.
 */
static bool has_slept_since_birth(const struct thread *thread, uint64_t now_ns)
{
	if (thread->state != 'S' || thread->activity == ACTIVITY_LOCK || !thread->since_ns ||
	    thread->start_ns > now_ns)
		return false;
	return thread->since_ns <=
	       thread->start_ns + MAX((now_ns - thread->start_ns) / 4, NS_PER_S);
}

static void add_to_group(struct hash *groups, const struct thread *thread)
{
	struct abandoned like = { .first_ns = thread->start_ns };

	text_copy(like.name, sizeof(like.name), thread->name ? thread->name : "");
	text_fold_digits(like.name);

	uint64_t key = hash_mix(hash_bytes(like.name, strlen(like.name)), (uintptr_t)thread->stack);
	struct group *group = hash_get(groups, key);

	if (!group) {
		group = xmemdup(&(struct group){ .found = like }, sizeof(*group));
		hash_put(groups, key, group);
	}
	group->found.count++;
	group->found.first_ns = MIN(group->found.first_ns, thread->start_ns);
	group->found.last_ns = MAX(group->found.last_ns, thread->start_ns);
	vec_push(&group->threads, thread);
}

/* One or two bursts are pools that were started or enlarged. */
static bool was_born_gradually(const struct group *group)
{
	uint64_t span_ns = group->found.last_ns - group->found.first_ns;
	int64_t births[PARTS] = { 0 };
	int parts = 0;

	if (span_ns < SHORTEST_SPAN_NS)
		return false;
	vec_each(thread, &group->threads)
		births[((*thread)->start_ns - group->found.first_ns) / (span_ns / PARTS + 1)]++;
	for (int i = 0; i < PARTS; i++)
		parts += births[i] * PARTS * 4 >= group->found.count;
	return parts >= PARTS_WITH_BIRTHS;
}

/* The number of the executor in a name that Java or Python gives its threads; or NULL. */
static const char *pool_number(const char *name)
{
	static const char *const prefixes[] = { "pool-", "ThreadPoolExecutor-", "Timer-" };

	for (size_t i = 0; name && i < ARRAY_SIZE(prefixes); i++)
		if (text_starts_with(name, prefixes[i]))
			return name + strlen(prefixes[i]);
	return NULL;
}

bool abandoned_name_has_many_pools(const char *name)
{
	const char *number = pool_number(name);

	return number && *number == '#';
}

static bool has_own_pools(const struct group *group)
{
	struct hash pools = { 0 };

	vec_each(thread, &group->threads) {
		const char *number = pool_number((*thread)->name);

		if (number)
			hash_put(&pools, strtoul(number, NULL, 10), &pools);
	}

	bool many = pools.count >= 10;

	hash_free(&pools, NULL);
	return many;
}

struct abandoned abandoned_find(const struct thread_list *list, int64_t fewest, uint64_t now_ns)
{
	struct abandoned largest = { 0 };
	struct hash groups = { 0 };
	struct group *group;

	if (!list || (int64_t)list->threads.count < fewest)
		return largest;
	vec_each(thread, &list->threads)
		if (has_slept_since_birth(thread, now_ns))
			add_to_group(&groups, thread);
	hash_each(group, &groups) {
		if (group->found.count >= MAX(fewest, largest.count + 1)) {
			group->found.own_pools = has_own_pools(group);
			if (group->found.own_pools || was_born_gradually(group))
				largest = group->found;
		}
		vec_free(&group->threads);
	}
	hash_free(&groups, free);
	return largest;
}
