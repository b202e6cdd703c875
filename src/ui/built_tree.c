#include "ui/built_tree.h"

#include <string.h>

#include "model/origin.h"

enum {
	RUN_LEAST = 3,
	PASSED_ON_PERCENT = 80, /* of its samples, for a frame to count as passing calls on */
};

/* A row to be. */
struct pending {
	struct tree_row row;
	uint32_t parent;
	uint32_t skipped; /* the child that goes on with the run, and so is not shown below it */
};

typedef VEC(struct pending) pending_vec;

static size_t end_of(const struct tree *tree, size_t node)
{
	return node + 1 + tree->nodes[node].descendants;
}

static uint64_t active(const struct tree_node *node)
{
	return node->total - node->idle;
}

static void index_names(struct built_tree *built)
{
	const struct tree *tree = built->tree;
	struct hash first_use = { 0 };

	built->name_of = xcalloc(tree->count, sizeof(uint32_t));
	for (size_t i = 0; i < tree->count; i++) {
		const struct tree_node *node = &tree->nodes[i];
		const uint32_t *known = hash_get(&first_use, (uintptr_t)node->name);

		built->name_of[i] = known ? *known : built->names.count;
		if (known)
			continue;

		bool application = node->frame && origin_is_application(node->frame);

		hash_put(&first_use, (uintptr_t)node->name, &built->name_of[i]);
		vec_push(&built->names, node->name);
		vec_push(&built->application, application);
		built->has_libraries |= node->frame && !application;
	}
	hash_free(&first_use, NULL);
}

static void count_unnamed(struct built_tree *built)
{
	const struct tree *tree = built->tree;
	bool all_idle = !active(tree->nodes);

	for (size_t i = 1; i < tree->count;) {
		const struct tree_node *node = &tree->nodes[i];
		bool unnamed = node->frame && !built_tree_is_application(built, i) &&
			       strstr(node->name, "+0x");

		if (unnamed && !node->parked)
			built->unnamed += all_idle ? node->total : active(node);
		i = unnamed ? end_of(tree, i) : i + 1;
	}
}

static void find_busiest_own(struct built_tree *built)
{
	const struct tree *tree = built->tree;
	uint64_t most = 0;

	for (size_t i = 1; i < tree->count && !tree->diff;) {
		bool own = built_tree_is_application(built, i);

		if (own && !tree_is_idle(tree, &tree->nodes[i]) && active(&tree->nodes[i]) > most) {
			most = active(&tree->nodes[i]);
			built->busiest_own = i;
		}
		i = own ? end_of(tree, i) : i + 1;
	}
}

static bool is_most(uint64_t part, uint64_t whole)
{
	return 100.0 * part >= (double)PASSED_ON_PERCENT * whole;
}

/* The child to which a library's frame passes nearly all of its samples, or 0. */
static uint32_t passes_on(const struct built_tree *built, uint32_t node)
{
	const struct tree *tree = built->tree;
	const struct tree_node *from = &tree->nodes[node];

	if (!from->frame || from->frame->kind == FRAME_MARK ||
	    built_tree_is_application(built, node))
		return 0;
	for (size_t child = node + 1; child < end_of(tree, node); child = end_of(tree, child)) {
		const struct tree_node *to = &tree->nodes[child];

		if (is_most(to->total, from->total) && is_most(to->old_total, from->old_total) &&
		    is_most(active(to), active(from)))
			return child;
	}
	return 0;
}

/*
 * What the application calls says what it asked for, so that frame never starts a run. Nor does the
 * top of an idle subtree, which would then take two rows.
 */
static uint32_t run_length(const struct built_tree *built, uint32_t node, uint32_t *after)
{
	const struct tree *tree = built->tree;
	uint32_t length = 0, parent = tree->nodes[node].parent;
	bool begins_idle =
		tree_is_idle(tree, &tree->nodes[node]) && !tree_is_idle(tree, &tree->nodes[parent]);

	if (tree->settings.invert || begins_idle || built_tree_is_application(built, parent))
		return 0;
	for (uint32_t next; (next = passes_on(built, node)); node = next)
		length++;
	*after = node;
	return length >= RUN_LEAST ? length : 0;
}

/* The last to be drawn goes on the stack first. */
static void reverse_from(pending_vec *pending, size_t first)
{
	for (size_t i = first, j = pending->count; i + 1 < j; i++, j--) {
		struct pending other = pending->at[j - 1];

		pending->at[j - 1] = pending->at[i];
		pending->at[i] = other;
	}
}

static void push_children(const struct built_tree *built, pending_vec *pending,
			  const struct pending *parent, uint32_t item)
{
	const struct tree *tree = built->tree;
	size_t first = pending->count, node = parent->row.node;

	for (int last = 0; last <= 1; last++) {
		for (size_t child = node + 1; child < end_of(tree, node);
		     child = end_of(tree, child)) {
			bool idle = !tree->diff && tree_is_idle(tree, &tree->nodes[child]);

			if (child != parent->skipped && idle == last)
				vec_push(pending, (struct pending){ { .node = child }, item, 0 });
		}
	}
	reverse_from(pending, first);
}

static void push_run(const struct built_tree *built, pending_vec *pending, struct tree_row run,
		     uint32_t item)
{
	size_t first = pending->count;

	for (uint32_t i = 0, node = run.node; i < run.length; i++) {
		uint32_t next = passes_on(built, node);

		vec_push(pending, (struct pending){ { node, TREE_ROW_IN_RUN, 0 }, item, next });
		node = next;
	}
	reverse_from(pending, first);
}

static void fold(struct built_tree *built)
{
	pending_vec pending = { 0 };

	vec_reserve(&built->rows, built->tree->count);
	vec_reserve(&built->folded, built->tree->count);
	vec_push(&pending, (struct pending){ 0 });
	while (pending.count) {
		struct pending next = pending.at[--pending.count];
		uint64_t id = built->tree->nodes[next.row.node].id;
		uint32_t after, item = built->rows.count;
		uint32_t length = next.row.kind ? 0 : run_length(built, next.row.node, &after);

		if (length) {
			next.row = (struct tree_row){ next.row.node, TREE_ROW_RUN, length };
			vec_push(&pending, (struct pending){ { after, TREE_ROW_AFTER_RUN, length },
							     next.parent,
							     0 });
			push_run(built, &pending, next.row, item);
		} else {
			push_children(built, &pending, &next, item);
		}
		vec_push(&built->rows, next.row);
		outline_shape_add(&built->folded, length ? hash_mix(id, 1) : id, next.parent);
	}
	outline_shape_finish(&built->folded);
	vec_free(&pending);
	built->row_names = xcalloc(built->rows.count, sizeof(uint32_t));
	vec_each(row, &built->rows)
		built->row_names[row - built->rows.at] =
			row->length ? built->names.count : built->name_of[row->node];
}

void built_tree_make(struct built_tree *built, const struct samples *samples,
		     const struct tree_settings *settings)
{
	struct tree *tree = tree_build_diff(samples->baseline, samples->profile, settings);

	*built = (struct built_tree){ .tree = tree };
	vec_reserve(&built->plain, tree->count);
	for (size_t i = 0; i < tree->count; i++)
		outline_shape_add(&built->plain, tree->nodes[i].id, tree->nodes[i].parent);
	outline_shape_finish(&built->plain);
	index_names(built);
	count_unnamed(built);
	find_busiest_own(built);
	fold(built);
}

void built_tree_free(struct built_tree *built)
{
	tree_free(built->tree);
	vec_free(&built->folded);
	vec_free(&built->plain);
	vec_free(&built->rows);
	vec_free(&built->names);
	vec_free(&built->application);
	free(built->name_of);
	free(built->row_names);
	*built = (struct built_tree){ 0 };
}

void built_tree_show(struct built_tree *built, struct outline *outline, bool plain)
{
	outline_shape *lent = built->is_plain ? &built->plain : &built->folded;

	if (!lent->count)
		*lent = outline_take_shape(outline);
	built->is_plain = plain;
	outline_set_shape(outline, plain ? &built->plain : &built->folded);
}

size_t built_tree_item(const struct built_tree *built, size_t node)
{
	if (built->is_plain)
		return node;
	vec_each(row, &built->rows)
		if (row->node == node && row->kind != TREE_ROW_RUN)
			return row - built->rows.at;
	return 0;
}

bool built_tree_is_application(const struct built_tree *built, size_t node)
{
	return built->application.at[built->name_of[node]];
}

size_t built_tree_hotter(const struct built_tree *built, const struct outline *outline, size_t item)
{
	const struct outline_node *items = outline->nodes.at;
	const struct tree_node *nodes = built->tree->nodes;
	struct tree_row row = built_tree_row(built, item);
	size_t end = item + 1 + items[item].descendants, best = 0;
	bool all_idle = !active(&nodes[row.node]);
	uint64_t most =
		all_idle ? nodes[row.node].self : nodes[row.node].self - nodes[row.node].idle_self;

	if (row.kind == TREE_ROW_RUN)
		return outline_allows(outline, end) ? end : 0;
	/* In an inverted tree a function's own time is all that its callers have. */
	if (!item || built->tree->settings.invert)
		most = 0;
	for (size_t child = item + 1; child < end; child += 1 + items[child].descendants) {
		struct tree_row below = built_tree_row(built, child);
		const struct tree_node *node = &nodes[below.node];
		uint64_t time = all_idle ? node->total : active(node);

		if (below.kind == TREE_ROW_RUN || !outline_allows(outline, child) ||
		    (best && node->parked != nodes[row.node].parked))
			continue;
		if (built->tree->diff)
			return child;
		if (time > most) {
			most = time;
			best = child;
		}
	}
	return best;
}
