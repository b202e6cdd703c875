/*
 * A call tree with all that a screen needs beside it, made on the worker's thread.
 *
 * It has two shapes. The plain one, for the flame graph, is the tree's own. The other, for the
 * outline, puts idle subtrees last and folds each run of library frames that only pass calls on:
 * one row stands for the run and has its frames as children, and what the run calls comes next to
 * that row.
 */
#pragma once

#include "model/tree.h"
#include "ui/outline.h"
#include "ui/samples.h"

enum tree_row_kind {
	TREE_ROW_FRAME,
	TREE_ROW_RUN,
	TREE_ROW_IN_RUN,
	TREE_ROW_AFTER_RUN,
};

struct tree_row {
	uint32_t node; /* of a run, its first */
	enum tree_row_kind kind;
	uint32_t length; /* of the run that it is, or that it comes after */
};

/* A zeroed one is empty. */
struct built_tree {
	struct tree *tree;
	/* The shape that is not in use, or both until the first is given to an outline. */
	outline_shape folded, plain;
	bool is_plain; /* items are those of the plain shape */
	VEC(struct tree_row) rows;

	/* A search tries each distinct name once, however many nodes bear it. */
	VEC(const char *) names;
	uint32_t *name_of;     /* for each node, its place among `names` */
	uint32_t *row_names;   /* the same for each row; one past the last if it concerns a run */
	VEC(bool) application; /* for each name */
	bool has_libraries;    /* so that the application's frames are worth telling apart */
	uint32_t busiest_own; /* of the nodes where the application is entered; 0 if all are idle */
	uint64_t unnamed;     /* samples that are not idle and have a frame with no name */
};

void built_tree_make(struct built_tree *built, const struct samples *samples,
		     const struct tree_settings *settings);
void built_tree_free(struct built_tree *built);

/* Gives the outline one of the shapes, and takes back the other if the outline has it. */
void built_tree_show(struct built_tree *built, struct outline *outline, bool plain);

static inline struct tree_row built_tree_row(const struct built_tree *built, size_t item)
{
	return built->is_plain ? (struct tree_row){ .node = item } : built->rows.at[item];
}

/* The item that shows a node. */
size_t built_tree_item(const struct built_tree *built, size_t node);
bool built_tree_is_application(const struct built_tree *built, size_t node);

/*
 * The next item on the way from `item` to where the time is spent, or 0 if it is spent there. Idle
 * time counts only where there is no other. In a diff it follows what has changed most.
 */
size_t built_tree_hotter(const struct built_tree *built, const struct outline *outline,
			 size_t item);
