#include "model/wait_graph.h"

#include <assert.h>
#include <string.h>

/* A process as a whole, for the waits that name one and no thread of it. */
struct member {
	const struct process *process;
	bool surveyed;
	size_t able, busy; /* threads that could end such a wait, and those of them not idle */
	const struct thread *first_able, *first_busy;
	bool all_blocked; /* each able thread waits without end for someone who is known */
	bool managed;
	bool deadlocked;
};

static bool is_busy(const struct thread *thread)
{
	return thread->activity != ACTIVITY_IDLE && thread->activity != ACTIVITY_UNKNOWN;
}

static bool is_blocked(const struct thread *thread)
{
	const struct wait *wait = &thread->wait;

	if (activity_is_runnable(thread->activity) || thread->activity == ACTIVITY_STOPPED ||
	    !wait->endless || wait->probable || wait->holder_gone)
		return false;
	return wait->holder_tid || wait->holder_pid || (wait->peer_count && wait->all_peers);
}

/* A runtime's own threads never run the program's code, so they end none of its waits. */
static bool is_able(const struct member *member, const struct thread *thread)
{
	return is_busy(thread) || !member->managed || thread->tid == member->process->pid ||
	       !thread->stack || stack_has_managed(thread->stack);
}

static void survey(struct member *member)
{
	const struct thread_list *list = member->process->thread_list;

	member->surveyed = true;
	if (!list)
		return;
	vec_each(thread, &list->threads)
		member->managed =
			member->managed || (thread->stack && stack_has_managed(thread->stack));
	member->all_blocked =
		list->threads.count && (int64_t)list->threads.count >= member->process->threads;
	vec_each(thread, &list->threads) {
		if (!is_able(member, thread))
			continue;
		if (!member->able++)
			member->first_able = thread;
		if (is_busy(thread) && !member->busy++)
			member->first_busy = thread;
		member->all_blocked = member->all_blocked && is_blocked(thread);
	}
}

/* Most looks find no wait across processes, so the index is made on demand. */
static struct member *member_of(struct wait_graph *graph, pid_t pid)
{
	if (!graph->by_pid.count) {
		vec_each(process, &graph->table->processes) {
			if (!(*process)->alive)
				continue;

			struct member *member = arena_alloc(&graph->storage, sizeof(*member));

			member->process = *process;
			hash_put(&graph->by_pid, (*process)->pid, member);
		}
	}

	struct member *member = hash_get(&graph->by_pid, pid);

	if (member && !member->surveyed)
		survey(member);
	return member;
}

static struct wait_node *node_of(struct wait_graph *graph, const struct process *process,
				 const struct thread *thread)
{
	struct wait_node *node = thread ? hash_get(&graph->by_tid, thread->tid) : NULL;

	if (thread && !node) {
		node = arena_alloc(&graph->storage, sizeof(*node));
		*node = (struct wait_node){ .process = process, .thread = thread };
		hash_put(&graph->by_tid, thread->tid, node);
		vec_push(&graph->nodes, node);
	}
	return node;
}

/* The processes that a wait names as a whole. Returns how many. */
static unsigned int processes_awaited(const struct wait *wait, const pid_t **pids)
{
	*pids = wait->holder_pid ? &wait->holder_pid : wait->peer_pids;
	return wait->holder_pid ? 1 : MIN(wait->peer_count, WAIT_MOST_PEERS);
}

static void link_to_holder(struct wait_graph *graph, struct wait_node *node)
{
	const struct wait *wait = &node->thread->wait;
	const struct process *process = node->process;

	if (wait->holder_pid && wait->holder_pid != process->pid) {
		const struct member *member = member_of(graph, wait->holder_pid);

		if (!member)
			return;
		node->other = process = member->process;
	}
	/* It has just taken the interpreter's lock. */
	if (wait->holder_tid == node->thread->tid &&
	    (wait->kind == WAIT_GIL || wait->kind == WAIT_GVL))
		return;
	node->next =
		node_of(graph, process, thread_list_find(process->thread_list, wait->holder_tid));
	node->probable = wait->probable;
}

/* The thread that waits on the other end of a connection, as a server's does to send its reply. */
static const struct thread *other_end(const struct member *member, const struct wait *wait)
{
	if (!wait->local[0] || !member->process->thread_list)
		return NULL;
	vec_each(thread, &member->process->thread_list->threads)
		if (!strcmp(thread->wait.peer, wait->local) &&
		    !strcmp(thread->wait.local, wait->peer))
			return thread;
	return NULL;
}

static void link_to_process(struct wait_graph *graph, struct wait_node *node, struct member *member,
			    bool only_one)
{
	const struct process *process = member->process;
	const struct thread *thread = other_end(member, &node->thread->wait);
	bool sure = thread || member->able == 1;

	if (member->all_blocked)
		vec_each(each, &process->thread_list->threads)
			if (is_able(member, each))
				node_of(graph, process, each);
	if (!thread && member->busy == 1 && member->first_busy != node->thread)
		thread = member->first_busy;
	if (!thread && (member->all_blocked || (member->able == 1 && only_one)))
		thread = member->first_able;
	if (process != node->process && (!node->other || (thread && !node->next)))
		node->other = process;
	if (thread && !node->next) {
		node->next = node_of(graph, process, thread);
		node->probable = !sure || !only_one || node->thread->wait.probable;
	}
}

static void link_node(struct wait_graph *graph, struct wait_node *node)
{
	const struct wait *wait = &node->thread->wait;
	const pid_t *pids;
	unsigned int count = processes_awaited(wait, &pids);

	/* One that waits for work is held up by nobody. */
	if (activity_is_runnable(node->thread->activity) || wait->holder_gone ||
	    wait_activity(wait->kind) == ACTIVITY_IDLE)
		return;
	if (wait->holder_tid) {
		link_to_holder(graph, node);
		return;
	}
	for (unsigned int i = 0; i < count; i++) {
		struct member *member = member_of(graph, pids[i]);

		/* A process that reads its own pipe may be waiting for its signal handler. */
		if (member && (member->process != node->process || wait->kind != WAIT_PIPE_READ))
			link_to_process(graph, node, member, count == 1);
	}
}

static void close_cycle(struct wait_node *start)
{
	struct wait_node *lowest = start, *node = start;

	do {
		assert(node->next);
		if (node->thread->tid < lowest->thread->tid)
			lowest = node;
	} while ((node = node->next) != start);
	do {
		node->in_cycle = true;
		node->root = lowest;
	} while ((node = node->next) != start);
}

/* Peels the chains from their outer ends. What is left over is the cycles. */
static void find_roots(struct wait_graph *graph)
{
	VEC(struct wait_node *) peeled = { 0 };

	vec_each(node, &graph->nodes)
		if ((*node)->next)
			(*node)->next->waiters++;
	vec_each(node, &graph->nodes)
		if (!(*node)->waiters)
			vec_push(&peeled, *node);
	for (size_t i = 0; i < peeled.count; i++) {
		struct wait_node *next = peeled.at[i]->next;

		if (!next)
			continue;
		next->behind += peeled.at[i]->behind + 1;
		if (!--next->waiters)
			vec_push(&peeled, next);
	}
	vec_each(node, &graph->nodes)
		if ((*node)->waiters && !(*node)->in_cycle)
			close_cycle(*node);
	for (size_t i = peeled.count; i--;)
		peeled.at[i]->root = peeled.at[i]->next ? peeled.at[i]->next->root : peeled.at[i];
	vec_free(&peeled);
}

static bool has_way_out(struct wait_graph *graph, const struct wait_node *node)
{
	const struct wait *wait = &node->thread->wait;
	const pid_t *pids;
	unsigned int count = processes_awaited(wait, &pids);

	if (!node->next->deadlocked)
		return true;
	for (unsigned int i = 0; !wait->holder_tid && i < count; i++) {
		const struct member *member = member_of(graph, pids[i]);

		if (!member || !member->deadlocked)
			return true;
	}
	return false;
}

/* Starts from all who might be deadlocked, and drops each that someone could still release. */
static void find_deadlocks(struct wait_graph *graph)
{
	struct member *member;
	bool changed = false;

	vec_each(each, &graph->nodes) {
		struct wait_node *node = *each;

		node->deadlocked = node->root->in_cycle && is_blocked(node->thread);
		changed = changed || node->deadlocked;
	}
	while (changed) {
		changed = false;
		hash_each(member, &graph->by_pid)
			member->deadlocked = member->all_blocked;
		vec_each(node, &graph->nodes) {
			member = hash_get(&graph->by_pid, (*node)->process->pid);
			if (member && !(*node)->deadlocked && is_able(member, (*node)->thread))
				member->deadlocked = false;
		}
		vec_each(node, &graph->nodes) {
			if ((*node)->deadlocked && has_way_out(graph, *node)) {
				(*node)->deadlocked = false;
				changed = true;
			}
		}
	}
}

struct wait_graph *wait_graph_new(const struct table *table)
{
	struct wait_graph *graph = xcalloc(1, sizeof(*graph));

	graph->table = table;
	vec_each(each, &table->processes) {
		const struct process *process = *each;
		const struct thread_list *list = process->thread_list;

		if (!process->alive || !list ||
		    process->activities[ACTIVITY_IDLE] == (int64_t)list->threads.count)
			continue;
		vec_each(thread, &list->threads)
			if (is_busy(thread))
				node_of(graph, process, thread);
	}
	graph->busy = graph->nodes.count;
	for (size_t i = 0; i < graph->nodes.count; i++)
		link_node(graph, graph->nodes.at[i]);
	find_roots(graph);
	find_deadlocks(graph);
	return graph;
}

void wait_graph_free(struct wait_graph *graph)
{
	if (!graph)
		return;
	vec_free(&graph->nodes);
	hash_free(&graph->by_tid, NULL);
	hash_free(&graph->by_pid, NULL);
	arena_free(&graph->storage);
	free(graph);
}

const struct wait_node *wait_graph_find(const struct wait_graph *graph, pid_t tid)
{
	return hash_get(&graph->by_tid, tid);
}
