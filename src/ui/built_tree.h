/* A call tree with all that a screen needs beside it, made on the worker's thread. */
#pragma once

#include "model/tree.h"
#include "ui/outline.h"
#include "ui/samples.h"

/* A zeroed one is empty. */
struct built_tree {
	struct tree *tree;
	outline_shape shape;
	/* A search tries each distinct name once, however many nodes bear it. */
	VEC(const char *) names;
	uint32_t *name_of; /* for each node, its place among `names` */
};

void built_tree_make(struct built_tree *built, const struct samples *samples,
		     const struct tree_settings *settings);
void built_tree_free(struct built_tree *built);
