#include "ui/outline.h"

#include <string.h>

enum {
	CHAIN_INDENT_MOST = 6, /* from this level on, a chain of only children goes straight down */
	CHOICES_MOST = 100000,
	SIEVE_SIZE = 4096,
};

/* The last word on a node, and on its subtree. The later of two prevails; 0 is never. */
struct choice {
	uint64_t id;
	uint64_t node_at, subtree_at;
	bool node_open, subtree_open;
};

/* The subtree over which a choice holds, and when that was made. */
struct reach {
	size_t end;
	uint64_t at;
};

uint32_t outline_shape_add(outline_shape *shape, uint64_t id, uint32_t parent)
{
	vec_push(shape, (struct outline_node){ .id = id, .parent = parent });
	return shape->count - 1;
}

static bool is_only_child(const outline_shape *shape, size_t node)
{
	return shape->at[shape->at[node].parent].descendants == shape->at[node].descendants + 1;
}

void outline_shape_finish(outline_shape *shape)
{
	for (size_t i = shape->count; i-- > 1;)
		shape->at[shape->at[i].parent].descendants += shape->at[i].descendants + 1;
	for (size_t i = 1; i < shape->count; i++) {
		uint32_t parent = shape->at[i].parent, indent = shape->at[parent].indent;
		bool chained = is_only_child(shape, i) && is_only_child(shape, parent);

		if (parent)
			shape->at[i].indent = indent + !(chained && indent >= CHAIN_INDENT_MOST);
	}
}

void outline_free(struct outline *outline)
{
	vec_free(&outline->nodes);
	free(outline->open);
	free(outline->kept);
	hash_free(&outline->choices, free);
	hash_free(&outline->filtered_choices, free);
	*outline = (struct outline){ 0 };
}

static size_t end_of(const struct outline *outline, size_t node)
{
	return node + 1 + outline->nodes.at[node].descendants;
}

void outline_set_shape(struct outline *outline, outline_shape *shape)
{
	vec_free(&outline->nodes);
	free(outline->open);
	free(outline->kept);
	outline->nodes = *shape;
	outline->open = xcalloc(shape->count, 1);
	outline->kept = NULL;
	outline->top = 0;
	for (size_t i = 1; outline->top_id && !outline->top && i < shape->count; i++)
		if (shape->at[i].id == outline->top_id)
			outline->top = i;
	*shape = (outline_shape){ 0 };
}

outline_shape outline_take_shape(struct outline *outline)
{
	outline_shape shape = outline->nodes;

	outline->nodes = (outline_shape){ 0 };
	return shape;
}

static struct hash *choices_in_force(struct outline *outline)
{
	return outline->kept ? &outline->filtered_choices : &outline->choices;
}

/* Few nodes have a choice. A flag for each ending of an id spares the rest a look-up. */
static void apply_choices(struct outline *outline)
{
	const struct hash *choices = choices_in_force(outline);
	const struct outline_node *nodes = outline->nodes.at;
	size_t count = choices->count ? outline->nodes.count : 0;
	struct reach reach = { .end = count };
	VEC(struct reach) outer = { 0 };
	bool suspect[SIEVE_SIZE] = { false };
	const struct choice *choice;

	hash_each(choice, choices)
		suspect[choice->id % SIEVE_SIZE] = true;
	for (size_t i = 0; i < count; i++) {
		if (!suspect[nodes[i].id % SIEVE_SIZE] ||
		    !(choice = hash_get(choices, nodes[i].id)))
			continue;
		while (i >= reach.end && outer.count)
			reach = outer.at[--outer.count];
		if (choice->subtree_at > reach.at) {
			vec_push(&outer, reach);
			reach = (struct reach){ end_of(outline, i), choice->subtree_at };
			memset(outline->open + i, choice->subtree_open, reach.end - i);
		}
		if (choice->node_at > reach.at)
			outline->open[i] = choice->node_open;
	}
	vec_free(&outer);
}

static void keep_matches(struct outline *outline, outline_match_fn *match, void *context)
{
	const struct outline_node *nodes = outline->nodes.at;

	outline->kept = xcalloc(outline->nodes.count, 1);
	outline->kept[0] = true;
	for (size_t i = 1, kept_until = 0; i < outline->nodes.count; i++) {
		if (!match(context, i))
			continue;
		if (i >= kept_until) {
			kept_until = end_of(outline, i);
			memset(outline->kept + i, true, kept_until - i);
		}
		for (size_t up = nodes[i].parent; up && !outline->open[up]; up = nodes[up].parent)
			outline->open[up] = outline->kept[up] = true;
	}
}

void outline_filter(struct outline *outline, outline_match_fn *match, void *context, bool anew)
{
	if (anew)
		hash_free(&outline->filtered_choices, free);
	if (!outline->nodes.count)
		return;
	free(outline->kept);
	outline->kept = NULL;
	memset(outline->open, false, outline->nodes.count);
	if (match)
		keep_matches(outline, match, context);
	apply_choices(outline);
}

bool outline_allows(const struct outline *outline, size_t node)
{
	return node && node >= outline->top && node < end_of(outline, outline->top) &&
	       (!outline->kept || outline->kept[node]);
}

void outline_rows(const struct outline *outline, row_vec *rows)
{
	size_t count = 0, end = outline->nodes.count ? end_of(outline, outline->top) : 0;

	vec_reserve(rows, end);
	for (size_t i = MAX(outline->top, 1); i < end;) {
		bool kept = !outline->kept || outline->kept[i];

		if (kept)
			rows->at[count++] = i;
		i = kept && outline->open[i] ? i + 1 : end_of(outline, i);
	}
	rows->count = count;
}

bool outline_is_open(const struct outline *outline, size_t node)
{
	return outline->open[node] && outline->nodes.at[node].descendants;
}

bool outline_is_all_open(const struct outline *outline, size_t node)
{
	for (size_t i = node, end = end_of(outline, node); i < end; i++)
		if (!outline->open[i] && outline->nodes.at[i].descendants)
			return false;
	return true;
}

static struct choice *choice_for(struct outline *outline, size_t node)
{
	struct hash *choices = choices_in_force(outline);
	struct choice *choice = hash_get(choices, outline->nodes.at[node].id);

	if (choice)
		return choice;
	if (choices->count >= CHOICES_MOST)
		hash_free(choices, free);
	choice = xcalloc(1, sizeof(*choice));
	choice->id = outline->nodes.at[node].id;
	hash_put(choices, choice->id, choice);
	return choice;
}

void outline_fold(struct outline *outline, size_t node, bool open)
{
	struct choice *choice = choice_for(outline, node);

	choice->node_at = ++outline->choices_made;
	choice->node_open = open;
	outline->open[node] = open;
}

void outline_fold_subtree(struct outline *outline, size_t node, bool open)
{
	struct choice *choice = choice_for(outline, node);

	choice->subtree_at = ++outline->choices_made;
	choice->subtree_open = open;
	memset(outline->open + node, open, end_of(outline, node) - node);
}

void outline_suggest(struct outline *outline, size_t node)
{
	const struct outline_node *nodes = outline->nodes.at;
	const struct choice *on_all = hash_get(&outline->choices, nodes[0].id);

	if (!outline->kept && !on_all && !hash_get(&outline->choices, nodes[node].id))
		outline_fold(outline, node, true);
}

void outline_forget_folds(struct outline *outline)
{
	hash_free(&outline->choices, free);
}

void outline_reveal(struct outline *outline, size_t node)
{
	while ((node = outline->nodes.at[node].parent))
		if (!outline->open[node])
			outline_fold(outline, node, true);
}

void outline_zoom(struct outline *outline, size_t node)
{
	outline->top = node;
	outline->top_id = node ? outline->nodes.at[node].id : 0;
	if (node)
		outline_fold(outline, node, true);
}
