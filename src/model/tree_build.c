/*
 * The tree is built from the root down, by sorting the samples of each node into its children.
 * So a node's figures come from one run over adjacent samples, nodes come out in the order in which
 * they are drawn, and those under the cut are counted without being made.
 */
#include <math.h>
#include <string.h>

#include "model/numbering.h"
#include "model/paths.h"
#include "model/tree.h"

#define OMITTED UINT32_MAX

enum {
	READ_AHEAD = 16, /* entries */
	IDLE_FOR_EACH_WAKING = 3,
};

/* A selected sample. */
struct entry {
	struct path path;
	uint64_t count;
	uint32_t thread, wait; /* numbers from 1; 0 for none */
	float moved; /* in a diff, its path's change of share; on one entry of each path */
	bool running, idle, parked, old;
};

/* Entries that begin with the same `depth` names: a node to be. */
struct branch {
	const char *name;
	uint32_t name_id;
	uint32_t first, count;
	uint32_t depth;
	uint32_t parent; /* or OMITTED */
	uint64_t total, old_total;
	double moved;
	bool parked;
};

/* Sums by small numbers, which can be cleared in the time that it took to add them. */
struct votes {
	uint64_t *sums;
	VEC(uint32_t) used;
};

struct builder {
	struct tree *tree;
	struct selection *selection;
	const struct step *steps;
	VEC(struct tree_node) nodes;
	VEC(struct branch) pending; /* the last is next */

	VEC(struct entry) entries;
	struct hash thread_numbers, wait_numbers;
	VEC(const char *) waits;
	bool reading_old;
	struct paths paths; /* these two in a diff only */
	VEC(struct counted_path *) entry_paths;

	struct votes by_thread, by_wait, by_step;
	uint32_t *slot_of_name; /* a place in `pending` plus one; 0 between splits */
	uint32_t *slot_of_entry;
	struct entry *sorted;
};

static void votes_add(struct votes *votes, uint32_t number, uint64_t count)
{
	if (!votes->sums[number])
		vec_push(&votes->used, number);
	votes->sums[number] += count;
}

/* Clears them. Returns the largest sum, and sets `winner` unless that is 0. */
static uint64_t votes_close(struct votes *votes, uint32_t *winner)
{
	uint64_t most = 0;

	vec_each(number, &votes->used) {
		if (votes->sums[*number] > most) {
			most = votes->sums[*number];
			*winner = *number;
		}
		votes->sums[*number] = 0;
	}
	votes->used.count = 0;
	return most;
}

static void votes_free(struct votes *votes)
{
	free(votes->sums);
	vec_free(&votes->used);
}

static uint32_t number_thread(struct builder *builder, const struct sample_labels *labels)
{
	if (!labels->tid || labels->state == SAMPLE_PARKED)
		return 0;
	return 1 + numbering_of(&builder->thread_numbers,
				hash_mix((uintptr_t)labels->host,
					 (uint64_t)labels->pid << 32 | (uint32_t)labels->tid));
}

static uint32_t number_wait(struct builder *builder, const char *wait)
{
	uint32_t number;

	if (!wait)
		return 0;
	number = numbering_of(&builder->wait_numbers, (uintptr_t)wait);
	if (number == builder->waits.count)
		vec_push(&builder->waits, wait);
	return number + 1;
}

static void add_entry(const struct sample *sample, struct path path, void *context)
{
	struct builder *builder = context;
	struct tree *tree = builder->tree;
	struct entry entry = {
		.path = path,
		.count = sample->count,
		.thread = number_thread(builder, &sample->labels),
		.running = sample->labels.state == SAMPLE_RUNNING,
		.idle = sample->labels.activity == ACTIVITY_IDLE,
		.parked = sample->labels.state == SAMPLE_PARKED,
		.old = builder->reading_old,
	};

	if (!entry.running)
		entry.wait = number_wait(builder, sample->labels.wait);
	vec_push(&builder->entries, entry);
	if (entry.old) {
		*(entry.parked ? &tree->old_parked : &tree->old_total) += entry.count;
	} else {
		*(entry.parked ? &tree->parked : &tree->total) += entry.count;
		tree->states_known &= sample->labels.state != SAMPLE_UNKNOWN;
	}
	if (tree->diff)
		vec_push(&builder->entry_paths,
			 paths_add(&builder->paths, builder->selection, sample, path, entry.old));
}

static void weigh_changes(struct builder *builder)
{
	for (size_t i = 0; i < builder->entry_paths.count; i++) {
		struct counted_path *counted = builder->entry_paths.at[i];
		struct entry *entry = &builder->entries.at[i];
		struct tree_node node = { .total = counted->count,
					  .old_total = counted->old_count,
					  .parked = entry->parked };

		entry->moved = (float)fabs(tree_change(builder->tree, &node));
		counted->count = counted->old_count = 0;
	}
}

/* Once entries are sorted their paths lie all over memory, and waiting for those is the cost. */
static const struct entry *entry_at(const struct builder *builder, const struct branch *branch,
				    uint32_t index)
{
	const struct entry *entry = &builder->entries.at[branch->first + index];

	if (index + READ_AHEAD < branch->count)
		__builtin_prefetch(entry[READ_AHEAD].path.steps + branch->depth);
	return entry;
}

static struct tree_node node_of(const struct branch *branch)
{
	return (struct tree_node){ .name = branch->name,
				   .total = branch->total,
				   .old_total = branch->old_total,
				   .parent = branch->parent,
				   .depth = branch->depth,
				   .parked = branch->parked };
}

static bool is_shown(const struct tree *tree, const struct branch *branch)
{
	struct tree_node node = node_of(branch);

	return branch->parent != OMITTED &&
	       (tree_percent(tree, &node, node.total) >= tree->settings.min_percent ||
		tree_old_percent(tree, &node) >= tree->settings.min_percent);
}

/* Whether the node at `depth` is the function that the sample was taken in. */
static bool is_innermost(const struct tree *tree, struct path path, uint32_t depth)
{
	return depth == (tree->settings.invert ? path.headings + 1 : path.length);
}

static void count_entry(struct builder *builder, struct tree_node *node, const struct entry *entry)
{
	/* A path that has gone from a diff is still placed by the older profile's lines. */
	if (node->depth && entry->old == !node->total)
		votes_add(&builder->by_step, entry->path.steps[node->depth - 1], entry->count);
	if (entry->old || entry->parked != node->parked)
		return;
	if (is_innermost(builder->tree, entry->path, node->depth)) {
		node->self += entry->count;
		node->idle_self += entry->idle ? entry->count : 0;
	}
	if (entry->idle)
		node->idle += entry->count;
	if (entry->running)
		node->running += entry->count;
	if (entry->thread)
		votes_add(&builder->by_thread, entry->thread, 1);
	if (entry->wait)
		votes_add(&builder->by_wait, entry->wait, entry->count);
}

static uint32_t add_node(struct builder *builder, const struct branch *branch)
{
	struct tree_node node = node_of(branch);
	uint32_t winner = 0;

	for (uint32_t i = 0; i < branch->count; i++)
		count_entry(builder, &node, entry_at(builder, branch, i));
	node.threads = builder->by_thread.used.count;
	votes_close(&builder->by_thread, &winner);
	node.in_wait = votes_close(&builder->by_wait, &winner);
	if (node.in_wait)
		node.wait = builder->waits.at[winner - 1];
	if (votes_close(&builder->by_step, &winner))
		node.frame = builder->steps[winner].frame;
	if (node.depth)
		node.id = hash_mix(builder->nodes.at[node.parent].id, (uintptr_t)node.name);
	node.id |= 1;
	vec_push(&builder->nodes, node);
	return builder->nodes.count - 1;
}

/* The place in `pending` of the child that an entry belongs to. */
static uint32_t find_child(struct builder *builder, const struct entry *entry, uint32_t depth,
			   uint32_t parent)
{
	const struct step *step = &builder->steps[entry->path.steps[depth]];
	/* A thread that names itself "[parked]" must not be mixed with what is. */
	uint32_t name_id = 2 * step->name_id + entry->parked;

	if (!builder->slot_of_name[name_id]) {
		vec_push(&builder->pending, (struct branch){ .name = step->name,
							     .name_id = name_id,
							     .depth = depth + 1,
							     .parent = parent,
							     .parked = entry->parked });
		builder->slot_of_name[name_id] = builder->pending.count;
	}
	return builder->slot_of_name[name_id] - 1;
}

/* Puts the entries of each child together. Those that end here are needed no more. */
static void gather(struct builder *builder, const struct branch *branch, size_t first_child)
{
	struct branch *slots = builder->pending.at;
	struct entry *entries = builder->entries.at + branch->first;
	uint32_t end = 0;

	for (size_t i = first_child; i < builder->pending.count; i++) {
		end += slots[i].count;
		slots[i].first = branch->first + end;
		builder->slot_of_name[slots[i].name_id] = 0;
	}
	if (builder->pending.count == first_child + 1 && end == branch->count) {
		slots[first_child].first = branch->first;
		return;
	}
	for (uint32_t i = branch->count; i--;)
		if (entries[i].path.length > branch->depth)
			builder->sorted[--slots[builder->slot_of_entry[i]].first - branch->first] =
				entries[i];
	memcpy(entries, builder->sorted, end * sizeof(*entries));
}

static int compare_last_drawn_first(const void *left, const void *right)
{
	const struct branch *a = left, *b = right;

	if (a->parked != b->parked)
		return a->parked ? -1 : 1;
	if (a->moved != b->moved)
		return a->moved < b->moved ? -1 : 1;
	if (a->total != b->total)
		return a->total < b->total ? -1 : 1;
	return strcmp(b->name, a->name);
}

static void split(struct builder *builder, const struct branch *branch, uint32_t node)
{
	size_t first_child = builder->pending.count;

	for (uint32_t i = 0; i < branch->count; i++) {
		const struct entry *entry = entry_at(builder, branch, i);
		struct branch *child;

		if (entry->path.length == branch->depth)
			continue;
		builder->slot_of_entry[i] = find_child(builder, entry, branch->depth, node);
		child = &builder->pending.at[builder->slot_of_entry[i]];
		child->count++;
		child->moved += entry->moved;
		*(entry->old ? &child->old_total : &child->total) += entry->count;
	}
	if (builder->pending.count == first_child)
		return;
	gather(builder, branch, first_child);
	if (node != OMITTED)
		qsort(builder->pending.at + first_child, builder->pending.count - first_child,
		      sizeof(struct branch), compare_last_drawn_first);
}

/* A thread that has just been woken is still in the call in which it idles, and not yet at work. */
static void count_waking_as_idle(struct tree *tree)
{
	for (size_t i = 1; i < tree->count && !tree->settings.invert; i++) {
		struct tree_node *node = &tree->nodes[i];
		uint64_t waking = node->self - node->idle_self;

		if (!waking || node->parked || waking > node->idle_self / IDLE_FOR_EACH_WAKING)
			continue;
		node->idle_self = node->self;
		for (tree->nodes->idle += waking; node != tree->nodes;
		     node = &tree->nodes[node->parent])
			node->idle += waking;
	}
}

/* False if there are too many nodes. */
static bool grow(struct builder *builder)
{
	struct tree *tree = builder->tree;
	struct branch root = { .count = builder->entries.count,
			       .total = tree->total,
			       .old_total = tree->old_total };

	split(builder, &root, add_node(builder, &root));
	while (builder->pending.count && builder->nodes.count < TREE_MOST_NODES) {
		struct branch branch = builder->pending.at[--builder->pending.count];

		if (is_shown(tree, &branch)) {
			split(builder, &branch, add_node(builder, &branch));
		} else if (branch.count == 1) {
			tree->omitted +=
				builder->entries.at[branch.first].path.length - branch.depth + 1;
		} else {
			tree->omitted++;
			split(builder, &branch, OMITTED);
		}
	}
	tree->nodes = builder->nodes.at;
	tree->count = builder->nodes.count;
	for (size_t i = tree->count - 1; i > 0; i--)
		tree->nodes[tree->nodes[i].parent].descendants += tree->nodes[i].descendants + 1;
	count_waking_as_idle(tree);
	return !builder->pending.count;
}

static void make_room(struct builder *builder)
{
	size_t steps, entries = builder->entries.count + 1;

	builder->steps = selection_steps(builder->selection, &steps);
	builder->by_step.sums = xcalloc(steps + 1, sizeof(uint64_t));
	builder->by_thread.sums = xcalloc(builder->thread_numbers.count + 1, sizeof(uint64_t));
	builder->by_wait.sums = xcalloc(builder->waits.count + 1, sizeof(uint64_t));
	builder->slot_of_name = xcalloc(2 * steps + 1, sizeof(uint32_t));
	builder->slot_of_entry = xcalloc(entries, sizeof(uint32_t));
	builder->sorted = xcalloc(entries, sizeof(struct entry));
}

static void release(struct builder *builder)
{
	selection_free(builder->selection);
	vec_free(&builder->pending);
	vec_free(&builder->entries);
	hash_free(&builder->thread_numbers, NULL);
	hash_free(&builder->wait_numbers, NULL);
	vec_free(&builder->waits);
	paths_free(&builder->paths);
	vec_free(&builder->entry_paths);
	votes_free(&builder->by_thread);
	votes_free(&builder->by_wait);
	votes_free(&builder->by_step);
	free(builder->slot_of_name);
	free(builder->slot_of_entry);
	free(builder->sorted);
}

/* NULL if there are too many nodes. */
static struct tree *try_building(const struct profile *old, const struct profile *profile,
				 const struct tree_settings *settings)
{
	struct tree *tree = xmalloc(sizeof(*tree));
	unsigned int style =
		SELECTION_TRANSLATED | SELECTION_ACTIVITIES | (old ? SELECTION_COMPARED : 0);
	struct builder builder = { .tree = tree, .selection = selection_new(settings, style) };

	*tree = (struct tree){ .diff = old, .states_known = true, .settings = *settings };
	selection_each(builder.selection, profile, add_entry, &builder);
	if (old) {
		builder.reading_old = true;
		selection_each(builder.selection, old, add_entry, &builder);
		weigh_changes(&builder);
	}
	make_room(&builder);

	bool whole = grow(&builder);

	release(&builder);
	if (whole)
		return tree;
	tree_free(tree);
	return NULL;
}

struct tree *tree_build_diff(const struct profile *old, const struct profile *profile,
			     const struct tree_settings *settings)
{
	struct tree_settings coarser = *settings;
	struct tree *tree;

	while (!(tree = try_building(old, profile, &coarser)))
		coarser.min_percent = MAX(10 * coarser.min_percent, 0.001);
	return tree;
}

struct tree *tree_build(const struct profile *profile, const struct tree_settings *settings)
{
	return tree_build_diff(NULL, profile, settings);
}
