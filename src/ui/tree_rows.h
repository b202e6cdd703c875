/* How a row of the call tree looks, and what is said about it and about the tree as a whole. */
#pragma once

#include "ui/built_tree.h"
#include "ui/grid.h"

enum tree_column {
	TREE_MARK,
	TREE_TOTAL,
	TREE_SELF,
	TREE_RUN,
	TREE_SAMPLES,
	TREE_NAME,
	TREE_COLUMNS
};

void tree_rows_columns(struct grid_column columns[TREE_COLUMNS], bool diff);
/* Red or yellow by the node's share; in a diff by its growth, and green where it has shrunk. */
unsigned int tree_rows_heat_style(const struct tree *tree, const struct tree_node *node);
void tree_rows_draw(struct view *view, const struct built_tree *built, size_t item,
		    struct pen *pen);
void tree_rows_describe(const struct built_tree *built, size_t item, struct pen *pen);

/* What limits the tree: stripped files, cut stacks, dropped samples. `built` may be empty. */
void tree_rows_note(const struct built_tree *built, const struct profile *profile, note_vec *list);
