#include "ui/thread_tree.h"

#include <assert.h>
#include <string.h>

#include "model/numbering.h"
#include "model/origin.h"
#include "model/thread_name.h"
#include "util/text.h"

#define NO_GROUP SIZE_MAX

/* What is derived from one stack. Thousands of threads may share it. */
struct digest {
	const struct frame *nearest, *callee, *outermost;
};

struct builder {
	const struct thread_rows *rows;
	struct hash digests;
	struct hash faulty;  /* the ids of the threads that findings name */
	struct hash numbers; /* of `threads`, by thread id */
	thread_node_vec threads, groups;
};

static const struct digest *digest_of(struct builder *builder, const struct stack *stack)
{
	static const struct digest none;

	if (!stack)
		return &none;

	struct digest *digest = hash_get(&builder->digests, (uintptr_t)stack);

	if (digest)
		return digest;

	const struct frame **calls;
	size_t count = origin_calls(stack, &calls);

	digest = xmalloc(sizeof(*digest));
	*digest = (struct digest){ origin_nearest(stack), origin_callee(stack),
				   count ? calls[0] : NULL };
	free(calls);
	hash_put(&builder->digests, (uintptr_t)stack, digest);
	return digest;
}

static uint64_t mix_name(uint64_t key, const struct frame *frame)
{
	return hash_mix(key, frame ? (uintptr_t)frame->name : 0);
}

/* Idle threads are alike wherever they sleep, and running ones on whatever line they are. */
static uint64_t key_of(const struct thread_node *node, const struct digest *digest)
{
	const struct wait *wait = &node->thread->wait;
	bool runs = activity_is_runnable(node->activity);
	uint64_t key = hash_mix(thread_name_key(node->name), runs ? ACTIVITY_CPU : node->activity);

	key = hash_mix(key, node->foreign);
	if (!node->named)
		key = mix_name(key, digest->outermost);
	if (node->activity == ACTIVITY_IDLE)
		return key;
	key = mix_name(key, digest->nearest);
	if (runs)
		return key;
	key = hash_mix(mix_name(key, digest->callee), digest->nearest ? digest->nearest->line : 0);
	key = hash_mix(hash_mix(key, wait->kind), wait->holder_tid ?: wait->holder_pid);
	if (wait->kind == WAIT_CONNECT || wait->kind == WAIT_REPLY)
		key = hash_mix(key, hash_bytes(wait->peer, strlen(wait->peer)));
	return key;
}

static void add_thread(struct builder *builder, const struct process *process,
		       const struct thread *thread, bool foreign)
{
	const struct wait_graph *graph = builder->rows->graph;
	const struct digest *digest = digest_of(builder, thread->stack);
	struct thread_node node = {
		.process = process,
		.thread = thread,
		.link = graph ? wait_graph_find(graph, thread->tid) : NULL,
		.stack = thread->stack,
		.frame = digest->nearest,
		.creator = digest_of(builder, thread->creator_stack)->nearest,
		.activity = thread->activity,
		.count = 1,
		.since_ns = thread->since_ns,
		.start_ns = thread->start_ns,
		.cpu_percent = thread->cpu_percent,
		.foreign = foreign,
		.at_fault = hash_get(&builder->faulty, thread->tid),
	};

	if (numbering_of(&builder->numbers, thread->tid) < builder->threads.count)
		return;
	text_copy(node.name, sizeof(node.name), thread->name ? thread->name : process->comm);
	node.named = strcmp(node.name, process->comm) != 0;
	node.key = key_of(&node, digest);
	vec_push(&builder->threads, node);
}

/*
 * The thread that this one stands under. A server's thread is no row of its client's: each
 * connection would have one, and keep the clients' threads from folding. Nor is whoever has the
 * other end of a pipe or is a child, unless that wait is part of a finding.
 */
static const struct wait_node *holder_of(const struct thread_node *node)
{
	const struct wait_node *next = node->link ? node->link->next : NULL;
	enum wait_kind kind = node->thread->wait.kind;

	if (!next || next == node->link)
		return NULL;
	if (node->link->in_cycle || node->activity == ACTIVITY_LOCK)
		return next;
	if (kind == WAIT_REPLY || kind == WAIT_SEND)
		return NULL;
	return next->process == node->process || node->at_fault || node->foreign ? next : NULL;
}

static void link_chains(struct builder *builder)
{
	for (size_t i = 0; i < builder->threads.count; i++) {
		const struct wait_node *holder = holder_of(&builder->threads.at[i]);

		if (!holder)
			continue;
		add_thread(builder, holder->process, holder->thread, true);

		struct thread_node *waiter = &builder->threads.at[i];
		pid_t tid = holder->thread->tid;

		builder->threads.at[numbering_of(&builder->numbers, tid)].has_waiters = true;
		/* The members of a cycle stand side by side. */
		if (!waiter->link->in_cycle)
			waiter->parent_tid = tid;
	}
	vec_each(node, &builder->threads)
		node->key = node->has_waiters ? hash_mix(3, node->thread->tid)
					      : hash_mix(node->key, node->parent_tid);
}

static int by_key(const void *left, const void *right)
{
	const struct thread_node *a = left, *b = right;

	if (a->key != b->key)
		return a->key < b->key ? -1 : 1;
	return a->thread->tid - b->thread->tid;
}

static bool is_earlier(uint64_t a, uint64_t b)
{
	return a && (!b || a < b);
}

static struct thread_node group_of(const struct thread_node *members, size_t count)
{
	const struct thread_node *longest = members;

	for (size_t i = 1; i < count; i++)
		if (is_earlier(members[i].since_ns, longest->since_ns))
			longest = &members[i];

	struct thread_node sum = *longest;
	const struct wait *wait = &longest->thread->wait;

	for (const struct thread_node *member = members; member < members + count; member++) {
		if (member == longest)
			continue;
		thread_name_merge(sum.name, member->name);
		if (member->cpu_percent >= 0)
			sum.cpu_percent = MAX(sum.cpu_percent, 0) + member->cpu_percent;
		if (is_earlier(member->start_ns, sum.start_ns))
			sum.start_ns = member->start_ns;
		if (member->creator != sum.creator)
			sum.creator = NULL;
		if (member->activity == ACTIVITY_CPU)
			sum.activity = ACTIVITY_CPU;
		sum.at_fault |= member->at_fault;
		sum.objects_differ |= strcmp(member->thread->wait.object, wait->object) != 0 ||
				      member->thread->wait.kind != wait->kind;
		sum.peers_differ |= strcmp(member->thread->wait.peer, wait->peer) != 0;
	}
	sum.count = count;
	return sum;
}

static void fold_threads(struct builder *builder)
{
	struct thread_node *threads = builder->threads.at;
	size_t count = builder->threads.count;

	if (count)
		qsort(threads, count, sizeof(*threads), by_key);
	for (size_t from = 0, to = 0; from < count; from = to) {
		while (to < count && threads[to].key == threads[from].key)
			to++;
		vec_push(&builder->groups, group_of(threads + from, to - from));
		builder->groups.at[builder->groups.count - 1].first_member = from;
		qsort_r(threads + from, to - from, sizeof(*threads), builder->rows->order,
			builder->rows->context);
	}
}

static void add_parked(struct builder *builder, const struct process *process,
		       const struct parked_group *group)
{
	const struct frame_list *creators = group->created_by ? group->created_by->frames : NULL;
	struct thread_node node = {
		.process = process,
		.parked = group,
		.stack = group->stack,
		.frame = digest_of(builder, group->stack)->nearest,
		.creator = creators ? creators->at : NULL,
		.activity = group->activity,
		.count = group->count,
		.since_ns = group->since_ns,
		.cpu_percent = -1,
		.key = hash_mix(hash_mix(process->id, group->wait_id),
				(uintptr_t)group->created_by),
	};

	for (uint32_t i = 0; group->stack && i < group->stack->depth; i++)
		node.key = hash_mix(node.key, (uintptr_t)group->stack->at[i]);
	text_copy(node.name, sizeof(node.name), group->name ? group->name : "?");
	vec_push(&builder->groups, node);
}

static void gather(struct builder *builder)
{
	vec_each(process, builder->rows->processes) {
		vec_each(finding, &(*process)->findings)
			vec_each(tid, &finding->tids)
				hash_put(&builder->faulty, *tid, builder);
	}
	vec_each(process, builder->rows->processes) {
		const struct thread_list *list = (*process)->thread_list;

		if (!list)
			continue;
		vec_each(thread, &list->threads)
			add_thread(builder, *process, thread, false);
		vec_each(group, &list->parked)
			add_parked(builder, *process, group);
	}
}

static uint32_t emit(thread_node_vec *nodes, outline_shape *shape, const struct thread_node *node,
		     uint32_t parent)
{
	bool single = node->thread && node->count == 1;

	vec_push(nodes, *node);
	return outline_shape_add(shape, single ? hash_mix(2, node->thread->tid) : node->key,
				 parent);
}

/* Each group is followed by its members or by its waiters, since no holder is folded. */
static void emit_groups(struct builder *builder, thread_node_vec *nodes, outline_shape *shape)
{
	const struct thread_node *groups = builder->groups.at;
	size_t *siblings = xcalloc(builder->groups.count + 1, sizeof(*siblings));
	struct hash firsts = { 0 }; /* the first waiter of each thread, plus one; of 0, the roots */
	VEC(struct pending {
		size_t group;
		uint32_t parent;
	})
	pending = { 0 };

	for (size_t i = builder->groups.count; i--;)
		siblings[i] =
			(uintptr_t)hash_put(&firsts, groups[i].parent_tid, (void *)(i + 1)) - 1;
	vec_push(&pending, (struct pending){ (uintptr_t)hash_get(&firsts, 0) - 1, 0 });
	while (pending.count) {
		struct pending next = pending.at[--pending.count];

		if (next.group == NO_GROUP)
			continue;
		assert(next.group < builder->groups.count && groups);

		const struct thread_node *group = &groups[next.group];
		uint32_t node = emit(nodes, shape, group, next.parent);

		assert(!group->thread || builder->threads.at);
		for (size_t i = 0; group->thread && group->count > 1 && i < group->count; i++)
			emit(nodes, shape, &builder->threads.at[group->first_member + i], node);
		vec_push(&pending, (struct pending){ siblings[next.group], next.parent });
		if (group->has_waiters)
			vec_push(&pending,
				 (struct pending){
					 (uintptr_t)hash_get(&firsts, group->thread->tid) - 1,
					 node });
	}
	vec_free(&pending);
	hash_free(&firsts, NULL);
	free(siblings);
}

void thread_tree_build(const struct thread_rows *rows, thread_node_vec *nodes, outline_shape *shape)
{
	struct builder builder = { .rows = rows };

	gather(&builder);
	link_chains(&builder);
	fold_threads(&builder);
	if (builder.groups.count)
		qsort_r(builder.groups.at, builder.groups.count, sizeof(*builder.groups.at),
			rows->order, rows->context);
	nodes->count = 0;
	vec_push(nodes, (struct thread_node){ 0 });
	outline_shape_add(shape, 1, 0);
	emit_groups(&builder, nodes, shape);
	outline_shape_finish(shape);

	hash_free(&builder.digests, free);
	hash_free(&builder.faulty, NULL);
	hash_free(&builder.numbers, NULL);
	vec_free(&builder.threads);
	vec_free(&builder.groups);
}

int thread_tree_rank(const struct thread_node *node)
{
	static const int ranks[ACTIVITY_COUNT] = {
		[ACTIVITY_STOPPED] = 3, [ACTIVITY_LOCK] = 4,   [ACTIVITY_IO] = 5,
		[ACTIVITY_CPU] = 6,	[ACTIVITY_QUEUED] = 6, [ACTIVITY_WAIT] = 7,
		[ACTIVITY_UNKNOWN] = 8, [ACTIVITY_IDLE] = 9,
	};

	if (node->link && node->link->in_cycle)
		return 0;
	if (node->at_fault)
		return 1;
	return node->has_waiters ? 2 : ranks[node->activity];
}

size_t thread_tree_weight(const struct thread_node *node)
{
	return node->count + (node->has_waiters && node->link ? node->link->behind : 0);
}
