#include "ui/thread_tree.h"

#include <string.h>

#include "model/origin.h"
#include "util/intern.h"
#include "util/text.h"

enum {
	NAME_MOST = 256,
};

/* What is derived from one stack. Thousands of threads may share it. */
struct digest {
	const struct frame *caller, *innermost, *outermost;
};

static const struct digest *digest_of(struct hash *digests, const struct stack *stack)
{
	static const struct digest none;

	if (!stack)
		return &none;

	struct digest *digest = hash_get(digests, (uintptr_t)stack);

	if (digest)
		return digest;

	const struct frame **calls;
	size_t count = origin_calls(stack, &calls);

	digest = xmalloc(sizeof(*digest));
	*digest = (struct digest){ origin_of(NULL, stack).caller, count ? calls[count - 1] : NULL,
				   count ? calls[0] : NULL };
	free(calls);
	hash_put(digests, (uintptr_t)stack, digest);
	return digest;
}

static const char *fold(const char *name)
{
	char folded[NAME_MOST];

	text_copy(folded, sizeof(folded), name);
	text_fold_digits(folded);
	return intern(folded);
}

static struct thread_node node_of(const struct thread *thread, const char *process_name,
				  struct hash *digests)
{
	const struct digest *now = digest_of(digests, thread->stack);
	struct thread_node node = { .thread = thread,
				    .name = intern(thread->name ? thread->name : process_name),
				    .top = now->caller ? now->caller : now->innermost,
				    .creator = digest_of(digests, thread->creator_stack)->caller,
				    .wait_on = *thread->wait.object ? thread->wait.object : NULL,
				    .count = 1,
				    .alike = 1,
				    .running = thread->state == 'R',
				    .cpu_percent = thread->cpu_percent,
				    .start_ns = thread->start_ns };

	node.named = strcmp(node.name, process_name) != 0;
	node.group_id = hash_mix(1, (uintptr_t)fold(node.name));
	if (!node.named && now->outermost)
		node.group_id = hash_mix(node.group_id, (uintptr_t)now->outermost->name);
	return node;
}

static uint64_t kind_of(const struct thread_node *node)
{
	uint64_t kind = hash_mix(node->thread->state, (uintptr_t)node->thread->wait.call);

	return hash_mix(kind, node->top ? (uintptr_t)node->top->name : 0);
}

static int by_group_and_kind(const void *left, const void *right)
{
	const struct thread_node *a = left, *b = right;

	if (a->group_id != b->group_id)
		return a->group_id < b->group_id ? -1 : 1;
	if (kind_of(a) != kind_of(b))
		return kind_of(a) < kind_of(b) ? -1 : 1;
	return a->thread->tid - b->thread->tid;
}

static const char *shared_wait_on(const struct thread_node *nodes, size_t count)
{
	for (size_t i = 1; i < count; i++)
		if (strcmp(nodes[i].thread->wait.object, nodes->thread->wait.object) != 0)
			return NULL;
	return nodes->wait_on;
}

/* The members are in order of kind. */
static struct thread_node group_of(const struct thread_node *members, size_t count)
{
	const struct thread_node *typical = members;
	struct thread_node sum = { .cpu_percent = -1, .start_ns = UINT64_MAX };
	bool names_differ = false;

	for (size_t i = 0, run = 0; i < count; i++) {
		run = i && kind_of(&members[i]) == kind_of(&members[i - 1]) ? run + 1 : 1;
		if (run > sum.alike) {
			sum.alike = run;
			typical = &members[i + 1 - run];
		}
		if (members[i].cpu_percent >= 0)
			sum.cpu_percent = MAX(sum.cpu_percent, 0) + members[i].cpu_percent;
		sum.running += members[i].running;
		sum.start_ns = MIN(sum.start_ns, members[i].start_ns);
		names_differ |= members[i].name != members->name;
	}
	sum.thread = typical->thread;
	sum.name = names_differ ? fold(typical->name) : typical->name;
	sum.top = typical->top;
	sum.creator = typical->creator;
	sum.wait_on = shared_wait_on(typical, sum.alike);
	sum.count = count;
	sum.named = typical->named;
	sum.group_id = typical->group_id;
	return sum;
}

static uint32_t add(thread_node_vec *nodes, outline_shape *shape, const struct thread_node *node,
		    uint32_t parent)
{
	uint64_t id = node->count > 1 ? node->group_id : hash_mix(2, node->thread->tid);

	vec_push(nodes, *node);
	return outline_shape_add(shape, id, parent);
}

void thread_tree_build(const struct thread_rows *list, thread_node_vec *nodes, outline_shape *shape)
{
	struct thread_node *members = xcalloc(list->count + 1, sizeof(*members));
	struct thread_node *groups = xcalloc(list->count + 1, sizeof(*groups));
	struct hash digests = { 0 };
	size_t group_count = 0;

	for (size_t i = 0; i < list->count; i++)
		members[i] = node_of(&list->threads[i], list->process_name, &digests);
	qsort(members, list->count, sizeof(*members), by_group_and_kind);
	for (size_t from = 0, to = 0; from < list->count; from = to) {
		while (to < list->count && members[to].group_id == members[from].group_id)
			to++;
		groups[group_count] = group_of(members + from, to - from);
		groups[group_count++].first_member = from;
		qsort_r(members + from, to - from, sizeof(*members), list->order, list->context);
	}
	qsort_r(groups, group_count, sizeof(*groups), list->order, list->context);

	nodes->count = 0;
	vec_push(nodes, (struct thread_node){ 0 });
	outline_shape_add(shape, 1, 0);
	for (const struct thread_node *group = groups; group < groups + group_count; group++) {
		uint32_t parent = add(nodes, shape, group, 0);

		for (size_t i = 0; group->count > 1 && i < group->count; i++)
			add(nodes, shape, &members[group->first_member + i], parent);
	}
	outline_shape_finish(shape);
	hash_free(&digests, free);
	free(groups);
	free(members);
}

struct thread_queue thread_tree_longest_queue(const struct thread_rows *list)
{
	struct thread_queue longest = { 0 };
	struct hash counts = { 0 };

	for (size_t i = 0; i < list->count; i++) {
		uint64_t lock = list->threads[i].wait.id;

		if (!lock)
			continue;

		size_t *count = hash_get(&counts, lock);

		if (!count) {
			count = xcalloc(1, sizeof(*count));
			hash_put(&counts, lock, count);
		}
		if (++*count > longest.count)
			longest = (struct thread_queue){ &list->threads[i], *count };
	}
	hash_free(&counts, free);
	return longest;
}
