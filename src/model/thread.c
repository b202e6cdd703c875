#include "model/thread.h"

#include <assert.h>
#include <string.h>

struct thread_list *thread_list_new(void)
{
	struct thread_list *list = xcalloc(1, sizeof(*list));

	list->references = 1;
	return list;
}

static bool is_same_name(const void *item, const void *wanted)
{
	return !strcmp(item, wanted);
}

static const char *keep_name(struct thread_list *list, const char *name)
{
	uint64_t key = hash_bytes(name, strlen(name));
	char *kept = hash_find(&list->names, key, is_same_name, name);

	if (!kept) {
		kept = arena_strdup(&list->storage, name);
		hash_add(&list->names, key, kept);
	}
	return kept;
}

static const struct stack *keep_stack(struct thread_list *list, const struct stack *stack)
{
	return stack ? stack_pool_add(&list->stacks, stack->at, stack->depth) : NULL;
}

void thread_list_add(struct thread_list *list, const struct thread *thread)
{
	struct thread copy = *thread;

	copy.name = keep_name(list, thread->name ? thread->name : "");
	copy.stack = keep_stack(list, thread->stack);
	copy.creator_stack = keep_stack(list, thread->creator_stack);
	wait_move_text(&copy.wait, arena_alloc(&list->storage, wait_text_size(&copy.wait)));
	vec_push(&list->threads, copy);
}

void thread_list_add_parked(struct thread_list *list, const struct parked_group *group)
{
	struct parked_group copy = *group;

	copy.stack = keep_stack(list, group->stack);
	vec_push(&list->parked, copy);
}

static int by_tid(const void *left, const void *right)
{
	return ((const struct thread *)left)->tid - ((const struct thread *)right)->tid;
}

void thread_list_finish(struct thread_list *list)
{
	if (list->threads.count)
		qsort(list->threads.at, list->threads.count, sizeof(*list->threads.at), by_tid);
	hash_free(&list->names, NULL);
}

const struct thread_list *thread_list_hold(const struct thread_list *list)
{
	if (list)
		((struct thread_list *)list)->references++;
	return list;
}

void thread_list_release(const struct thread_list *shared)
{
	struct thread_list *list = (struct thread_list *)shared;

	assert(!list || list->references);
	if (!list || --list->references)
		return;
	vec_free(&list->threads);
	vec_free(&list->parked);
	vec_free(&list->notes);
	stack_pool_free(&list->stacks);
	hash_free(&list->names, NULL);
	arena_free(&list->storage);
	free(list);
}

const struct thread *thread_list_find(const struct thread_list *list, pid_t tid)
{
	if (!list || !list->threads.count)
		return NULL;
	return bsearch(&(struct thread){ .tid = tid }, list->threads.at, list->threads.count,
		       sizeof(*list->threads.at), by_tid);
}
