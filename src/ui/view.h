/*
 * What every screen, tab and dialog is: a list of items, of which the filter and the folds leave
 * some as rows. A view says what its items are and how to draw one; moving, searching, filtering
 * and folding are done here for all. It is the first member of its screen's struct.
 */
#pragma once

#include "ui/outline.h"
#include "ui/pen.h"
#include "ui/remarks.h"

#define VIEW_NO_ITEM SIZE_MAX

enum {
	VIEW_TEXT_SIZE = 1024, /* of anything typed */
	VIEW_SUMMARY_MOST = 2,
};

struct app;
struct layout;
struct view;

/* A line of help that only one view has. With no `term` it is a title. */
struct legend {
	const char *term, *meaning; /* the second is for _() */
};

/* Any of the functions may be NULL. */
struct view_ops {
	bool no_cursor; /* moving scrolls */
	bool from_end;	/* stays on the last row until the user moves, not on the first */
	bool regroups;	/* its nodes move from one parent to another, and the cursor follows */
	bool rewinds;	/* it shows whatever time the source is at */
	int summary_lines;
	const struct legend *legend; /* ends with a zeroed entry; or NULL */

	/* Takes what source_news announces, seen or not. It leaves the work to `arrange`. */
	void (*update)(struct view *view, unsigned int news);
	/* Before a stale view is drawn or acted on. Returns how many items there are. */
	size_t (*arrange)(struct view *view);
	/* What keeps the cursor on an item when they are arranged anew. An outline has its own. */
	uint64_t (*id)(struct view *view, size_t item);
	/* Before a run of calls to `matches` with this text. */
	void (*begin_matching)(struct view *view, const char *text);
	bool (*matches)(struct view *view, size_t item, const char *text);
	/* Whether it matches by its very name. A new search goes to such an item first. */
	bool (*is_named)(struct view *view, size_t item, const char *text);
	/* Comes before the common meaning of an action. Returns whether it took it. */
	bool (*act)(struct view *view, struct request request);
	/* Whether an action is to have no common meaning here, and go to the screen around. */
	bool (*leaves)(struct view *view, enum action action);
	/* Frees all but the view's own struct. */
	void (*close)(struct view *view);

	void (*draw_header)(struct view *view, struct layout *layout);
	/* Adds to the line of a grid's headings. */
	void (*draw_caption)(struct view *view, struct pen *headings);
	/* In place of the rows, while the view is a `canvas`; its place is set by then. */
	void (*draw_canvas)(struct view *view);
	void (*draw_row)(struct view *view, size_t item, struct pen *pen);
	void (*draw_summary)(struct view *view, size_t item, struct pen *lines);
	/* What to say in place of no rows. */
	const char *(*when_empty)(struct view *view);
	void (*notes)(struct view *view, note_vec *notes);
	void (*hints)(struct view *view, hint_vec *hints);
};

struct view {
	const struct view_ops *ops;
	struct app *app;
	struct view *inner;	 /* the tab that has the rows, in a screen that only frames it */
	struct outline *outline; /* where the items are a tree */
	struct grid *grid;	 /* where they have columns */
	const char *title;	 /* of a dialog, which is drawn in a box over the screen beneath */
	int dialog_width;

	bool canvas; /* it draws all of its area at once, and gets clicks as ACTION_POINT */

	bool stale;
	size_t items;
	row_vec rows;	    /* items, in rising order */
	size_t cursor, top; /* rows */
	size_t home;	    /* an item to keep in sight until the user moves; or 0 */
	uint64_t selected_id;
	bool moved;		 /* by the user, so that the cursor follows its item */
	int x, y, width, height; /* of the rows, as last drawn */
	char filter[VIEW_TEXT_SIZE];
};

/* A zeroed struct of `size` bytes that starts with a view. */
void *view_new(struct app *app, const struct view_ops *ops, size_t size);
void view_free(struct view *view);

/* The view itself, or its tab. */
struct view *view_active(struct view *view);
/* Arranges it, if it is stale. */
void view_refresh(struct view *view);
/* Brings the cursor among the rows that are drawn. */
void view_scroll(struct view *view);

size_t view_selected(const struct view *view);
/* Unfolds what hides the item, and puts the cursor there. */
void view_select(struct view *view, size_t item);
/* Puts back a `selected_id` and `moved` from before. */
void view_return_to(struct view *view, uint64_t id, bool moved);
/* The row at a place on the screen, or VIEW_NO_ITEM. */
size_t view_row_at(const struct view *view, int x, int y);
void view_move(struct view *view, long rows);

void view_set_filter(struct view *view, const char *text);
/* Goes to the next match from the cursor, round the end. `step` is -1, 1, or 0 to start on it. */
bool view_search(struct view *view, const char *text, int step);
/* For `matches`: whether `haystack`, which may be NULL, holds `text` in any letter case. */
bool view_text_matches(const char *haystack, const char *text);

/* The view's own meaning of an action, else the common one. Returns whether there was either. */
bool view_act(struct view *view, struct request request);

/* Draws the indent and the fold mark of an outline's node. */
void view_draw_branch(const struct view *view, size_t item, struct pen *pen);
