#include "model/detectors/at_work.h"

#include "model/detectors/loops.h"
#include "model/origin.h"
#include "util/text.h"

enum {
	FEWEST_WORKERS = 4,
};

/* A read of a device, or of a file that the kernel makes up, may be a wait for news. */
static bool is_stored_file(const char *path)
{
	return path[0] == '/' && !text_starts_with(path, "/dev/") &&
	       !text_starts_with(path, "/proc/") && !text_starts_with(path, "/sys/");
}

/* A pager reads its pipe as fast as its user turns the pages. */
static bool waits_for_user(const struct process *reader)
{
	if (!reader || !reader->thread_list)
		return true;
	vec_each(thread, &reader->thread_list->threads)
		if (thread->wait.kind == WAIT_TERMINAL || thread->activity == ACTIVITY_STOPPED)
			return true;
	return false;
}

static bool kind_means_work(enum wait_kind kind)
{
	return kind == WAIT_CONNECT || kind == WAIT_SEND || kind == WAIT_POOL ||
	       (wait_activity(kind) == ACTIVITY_LOCK && kind != WAIT_GIL && kind != WAIT_GVL);
}

/* A pool's threads share one stack, so the answer is kept for this look. */
static bool is_in_handler(struct look *look, const struct stack *stack)
{
	static char yes, no;
	char *answer = hash_get(&look->in_handler, (uintptr_t)stack);

	if (!answer) {
		answer =
			idle_is_in_request(look->idle_rules, stack) || loops_find(look, stack).found
				? &yes
				: &no;
		hash_put(&look->in_handler, (uintptr_t)stack, answer);
	}
	return answer == &yes;
}

static bool is_one_of_many(const struct wait_node *node)
{
	size_t alike = 0;

	vec_each(thread, &node->process->thread_list->threads)
		if (thread->stack == node->thread->stack && ++alike == FEWEST_WORKERS)
			return true;
	return false;
}

/*
 * Many libraries keep a thread that reads their connection for as long as it is open, so a read is
 * work only if the application asked for it. A stripped one is known by its pool of workers.
 */
static bool awaits_answer(const struct wait_node *node)
{
	const struct stack *stack = node->thread->stack;

	return origin_caller(stack) || (!stack_has_managed(stack) && is_one_of_many(node));
}

bool at_work_thread(struct look *look, const struct wait_node *node)
{
	const struct thread *thread = node->thread;
	const struct wait *wait = &thread->wait;

	/* Without a stack, no rule has had the chance to call it idle. */
	if (!thread->stack || stack_is_pending(thread->stack))
		return false;
	if (wait->kind == WAIT_PIPE_WRITE)
		return !waits_for_user(node->other) && !waits_for_user(node->root->process);
	if (wait->kind == WAIT_FILE && is_stored_file(wait->object))
		return true;
	if (kind_means_work(wait->kind) || (wait->kind == WAIT_REPLY && awaits_answer(node)))
		return true;
	return is_in_handler(look, thread->stack) && !loops_were_inherited(look, node);
}

bool at_work_parked(struct look *look, const struct parked_group *group)
{
	if (group->kind != WAIT_REPLY)
		return kind_means_work(group->kind);
	/* These are so cheap that an application, too, gives each connection a reader. */
	return (group->count >= FEWEST_WORKERS && origin_caller(group->stack)) ||
	       is_in_handler(look, group->stack);
}
