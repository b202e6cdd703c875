#include "ui/site_tree.h"

#include <string.h>

/* A site with its path from a top node outward: step 0 is that node, step n the nth caller. */
struct path {
	const struct site *site;
	struct origin origin;
	const struct frame **calls; /* outermost first */
	size_t depth;
	uint64_t id; /* of its node at the step that is being built; 0 where it has ended */
};

/* The paths that share a node. */
struct branch {
	struct site_node node;
	struct path *paths;
	size_t count, step;
	uint32_t parent;
};

struct builder {
	site_order_fn *order;
	void *context;
	VEC(struct branch) pending; /* the last is drawn next */
};

static uint64_t mix_frame(uint64_t id, const struct frame *frame)
{
	if (!frame)
		return hash_mix(id, 0);
	id = hash_mix(hash_mix(id, (uintptr_t)frame->name), (uintptr_t)frame->file);
	return hash_mix(id, frame->line);
}

static struct path path_of(const struct site *site)
{
	struct path path = { .site = site, .origin = origin_of(site->start, site->stack) };

	path.depth = origin_calls(site->stack, &path.calls);
	/* A top node may be named after the innermost call, which then need not come again. */
	if (path.depth && path.calls[path.depth - 1] == path.origin.start)
		path.depth--;
	path.id = mix_frame(mix_frame(1, path.origin.start), path.origin.caller) | 1;
	return path;
}

static struct site_node sum_up(const struct path *paths, size_t count, size_t step)
{
	struct histogram latency = { 0 }, lifetime = { 0 };
	struct site_node node = {
		.frame = step ? paths->calls[paths->depth - step] : paths->origin.start,
		.top = !step,
		.origin = paths->origin,
		.largest = paths->site,
	};

	for (size_t i = 0; i < count; i++) {
		const struct site *site = paths[i].site;

		if (site->total.spawned > node.largest->total.spawned)
			node.largest = site;
		tally_add(&node.total, &site->total);
		node.alive += site->alive;
		node.rate += site->rate;
		node.error = site->error ? site->error : node.error;
		node.estimated |= site->estimated;
		histogram_merge(&latency, site->latency);
		histogram_merge(&lifetime, site->lifetime);
	}
	node.latency_p50 = histogram_percentile(&latency, 0.5);
	node.latency_p99 = histogram_percentile(&latency, 0.99);
	node.lifetime_p50 = histogram_percentile(&lifetime, 0.5);
	return node;
}

static int compare_numbers(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static int by_id(const void *a, const void *b)
{
	return compare_numbers(((const struct path *)a)->id, ((const struct path *)b)->id);
}

static int last_first(const void *left, const void *right, void *context)
{
	const struct branch *a = left, *b = right;
	const struct builder *builder = context;
	int order = builder->order(&b->node, &a->node, builder->context);

	if (!order)
		order = compare_numbers(a->node.total.spawned + a->node.total.failed,
					b->node.total.spawned + b->node.total.failed);
	return order ? order : by_id(a->paths, b->paths);
}

/* Divides paths by their ids, into the children of a node. */
static void add_branches(struct builder *builder, struct path *paths, size_t count, size_t step,
			 uint32_t parent)
{
	size_t before = builder->pending.count;

	qsort(paths, count, sizeof(*paths), by_id);
	for (size_t from = 0, to = 0; from < count; from = to) {
		while (to < count && paths[to].id == paths[from].id)
			to++;
		if (paths[from].id)
			vec_push(&builder->pending,
				 (struct branch){ sum_up(paths + from, to - from, step),
						  paths + from, to - from, step, parent });
	}
	if (builder->pending.count > before + 1)
		qsort_r(builder->pending.at + before, builder->pending.count - before,
			sizeof(struct branch), last_first, builder);
}

static void step_outward(struct path *path, size_t step)
{
	path->id =
		step > path->depth ? 0 : mix_frame(path->id, path->calls[path->depth - step]) | 1;
}

void site_tree_build(const struct process *process, site_order_fn *order, void *context,
		     site_node_vec *nodes, outline_shape *shape)
{
	struct builder builder = { order, context, { 0 } };
	size_t count = process->sites.count;
	struct path *paths = xcalloc(count + 1, sizeof(*paths));

	for (size_t i = 0; i < count; i++)
		paths[i] = path_of(process->sites.at[i]);
	nodes->count = 0;
	vec_push(nodes, (struct site_node){ 0 });
	add_branches(&builder, paths, count, 0, outline_shape_add(shape, 1, 0));
	while (builder.pending.count) {
		struct branch branch = builder.pending.at[--builder.pending.count];
		uint32_t node = outline_shape_add(shape, branch.paths->id, branch.parent);

		vec_push(nodes, branch.node);
		for (size_t i = 0; i < branch.count; i++)
			step_outward(&branch.paths[i], branch.step + 1);
		add_branches(&builder, branch.paths, branch.count, branch.step + 1, node);
	}
	outline_shape_finish(shape);
	for (size_t i = 0; i < count; i++)
		free(paths[i].calls);
	free(paths);
	vec_free(&builder.pending);
}
