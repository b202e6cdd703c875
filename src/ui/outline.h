/*
 * A collapsible tree, for any screen whose items are one. Its shape is rebuilt at each refresh;
 * what the user has folded is remembered by id, and so survives. A zeroed outline is empty.
 *
 * Nodes are numbered in drawing order. Node 0 is a root that is not drawn.
 */
#pragma once

#include "util/hash.h"
#include "util/vec.h"

struct outline_node {
	uint64_t id;
	uint32_t parent, descendants;
	uint32_t indent; /* in levels; a long chain of only children shares one */
};

/* It can be built on any thread. */
typedef VEC(struct outline_node) outline_shape;
typedef VEC(uint32_t) row_vec;

/* Nodes come in drawing order, the root first. Returns the node's number. */
uint32_t outline_shape_add(outline_shape *shape, uint64_t id, uint32_t parent);
void outline_shape_finish(outline_shape *shape);

struct outline {
	outline_shape nodes;
	uint8_t *open;
	uint8_t *kept;		      /* by the filter; NULL without one */
	struct hash choices;	      /* of the user, by id */
	struct hash filtered_choices; /* the same while a filter is on, forgotten with it */
	uint64_t choices_made;
	uint32_t top; /* the node zoomed to, or 0 */
	uint64_t top_id;
};

void outline_free(struct outline *outline);
/* Takes over a finished shape, and leaves `shape` empty. Call outline_filter() next. */
void outline_set_shape(struct outline *outline, outline_shape *shape);

/* Hands the shape back. Call outline_set_shape() next. */
outline_shape outline_take_shape(struct outline *outline);

typedef bool outline_match_fn(void *context, size_t node);

/*
 * Keeps the paths through matching nodes, opened as far as those; with NULL, keeps all.
 * `anew` says that the filter is not the one of the last call.
 */
void outline_filter(struct outline *outline, outline_match_fn *match, void *context, bool anew);
/* Whether the zoom and the filter allow the node, folded away or not. */
bool outline_allows(const struct outline *outline, size_t node);
void outline_rows(const struct outline *outline, row_vec *rows);

bool outline_is_open(const struct outline *outline, size_t node);
bool outline_is_all_open(const struct outline *outline, size_t node);
void outline_fold(struct outline *outline, size_t node, bool open);
/* The same for all below it too, also for nodes that are yet to come. */
void outline_fold_subtree(struct outline *outline, size_t node, bool open);
/* Opens a node unless the user has had a say on it. */
void outline_suggest(struct outline *outline, size_t node);
/* From the next outline_filter() on, all is closed as at first. */
void outline_forget_folds(struct outline *outline);
void outline_reveal(struct outline *outline, size_t node);
void outline_zoom(struct outline *outline, size_t node);
