#include "format/thread_groups.h"

#include <string.h>

#include "format/dump.h"
#include "model/thread_name.h"

enum rank {
	RANK_AT_FAULT,
	RANK_HOLDER,
	RANK_AT_WORK,
	RANK_IDLE,
};

struct grouper {
	const struct process *process;
	const struct tree_settings *settings;
	struct hash at_fault, holders; /* sets of thread ids */
	struct hash groups;
	frame_vec frames;
};

static uint64_t mix_text(uint64_t key, const char *text)
{
	return hash_mix(key, hash_bytes(text, strlen(text)));
}

static enum rank rank_of(const struct grouper *grouper, const struct thread *thread)
{
	if (hash_get(&grouper->holders, thread->tid))
		return hash_get(&grouper->at_fault, thread->tid) ? RANK_AT_FAULT : RANK_HOLDER;
	if (hash_get(&grouper->at_fault, thread->tid))
		return RANK_HOLDER;
	return thread->activity == ACTIVITY_IDLE ? RANK_IDLE : RANK_AT_WORK;
}

/* A holder stands alone, so that the threads which name it can be matched with it. */
static uint64_t key_of(struct grouper *grouper, const struct thread *thread)
{
	const struct wait *wait = &thread->wait;
	uint64_t key = hash_mix(thread->activity, wait->kind);

	key = hash_mix(key, hash_get(&grouper->holders, thread->tid) ? thread->tid : 0);
	key = hash_mix(key, (uint64_t)wait->holder_pid << 32 | (uint32_t)wait->holder_tid);
	key = hash_mix(key, wait->probable << 2 | wait->holder_gone << 1 | (thread->state == 'D'));
	key = hash_mix(hash_mix(key, (uintptr_t)thread->note), (uintptr_t)wait->call);
	key = hash_mix(hash_mix(key, rank_of(grouper, thread)), thread_name_key(thread->name));
	key = mix_text(key, wait->holder_name);
	if (thread->activity == ACTIVITY_LOCK || thread->activity == ACTIVITY_IO)
		key = mix_text(mix_text(key, wait->object), wait->peer);
	dump_frames(thread->stack, grouper->settings, &grouper->frames);
	vec_each(frame, &grouper->frames)
		key = hash_mix(hash_mix(key, (uintptr_t)(*frame)->name), (*frame)->line);
	return key;
}

static void add_to_group(struct thread_group *group, const struct thread *thread)
{
	const struct wait *wait = &thread->wait;

	vec_push(&group->threads, thread);

	const struct thread *first = group->threads.at[0];

	thread_name_merge(group->name, thread->name);
	group->one_object &= !strcmp(wait->object, first->wait.object);
	group->one_peer &= !strcmp(wait->peer, first->wait.peer) &&
			   wait->peer_count == first->wait.peer_count &&
			   !memcmp(wait->peer_pids, first->wait.peer_pids,
				   wait->peer_count * sizeof(*wait->peer_pids));
	if (!thread->since_ns)
		return;
	group->newest_ns = MAX(group->newest_ns, thread->since_ns);
	group->oldest_ns = MIN(group->oldest_ns ?: UINT64_MAX, thread->since_ns);
}

static void place(struct grouper *grouper, const struct thread *thread, thread_group_vec *groups)
{
	uint64_t key = key_of(grouper, thread);
	struct thread_group *group = hash_get(&grouper->groups, key);

	if (!group) {
		group = xmalloc(sizeof(*group));
		*group = (struct thread_group){ .name = xstrdup(thread->name),
						.one_object = true,
						.one_peer = true,
						.rank = rank_of(grouper, thread) };
		hash_put(&grouper->groups, key, group);
		vec_push(groups, group);
	}
	add_to_group(group, thread);
}

static int by_interest(const void *left, const void *right)
{
	const struct thread_group *a = *(struct thread_group *const *)left;
	const struct thread_group *b = *(struct thread_group *const *)right;

	if (a->rank != b->rank)
		return a->rank - b->rank;
	if (a->threads.count != b->threads.count)
		return a->threads.count > b->threads.count ? -1 : 1;
	return a->threads.at[0]->tid - b->threads.at[0]->tid;
}

void thread_groups_find(const struct process *process, const struct tree_settings *settings,
			thread_group_vec *groups)
{
	const struct thread_list *list = process->thread_list;
	struct grouper grouper = { .process = process, .settings = settings };

	vec_each(finding, &process->findings)
		vec_each(tid, &finding->tids)
			hash_put(&grouper.at_fault, *tid, &grouper);
	vec_each(thread, &list->threads)
		if (thread->wait.holder_tid)
			hash_put(&grouper.holders, thread->wait.holder_tid, &grouper);
	vec_each(thread, &list->threads)
		place(&grouper, thread, groups);
	if (groups->count)
		qsort(groups->at, groups->count, sizeof(*groups->at), by_interest);
	hash_free(&grouper.at_fault, NULL);
	hash_free(&grouper.holders, NULL);
	hash_free(&grouper.groups, NULL);
	vec_free(&grouper.frames);
}

void thread_groups_free(thread_group_vec *groups)
{
	vec_each(group, groups) {
		vec_free(&(*group)->threads);
		free((*group)->name);
		free(*group);
	}
	vec_free(groups);
}
