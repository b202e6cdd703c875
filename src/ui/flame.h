/*
 * A tree as a flame graph that hangs from its root, so that Up and Down mean what they do in the
 * outline. The view's items must be those of the plain shape; its cursor, zoom and filter apply.
 */
#pragma once

#include "ui/built_tree.h"
#include "ui/view.h"

/* A zeroed one is ready. */
struct flame {
	uint32_t first_level; /* the one on the top line, counted from the zoomed node */
	size_t hovered;	      /* the item under the pointer at the last drawing, or 0 */
};

void flame_draw(struct flame *flame, struct view *view, const struct built_tree *built);
/* Moves and zooms, by keys and by the mouse. Returns whether the request was for that. */
bool flame_act(const struct flame *flame, struct view *view, const struct built_tree *built,
	       struct request request);
