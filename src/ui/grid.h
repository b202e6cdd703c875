/* The columns of a view: which of them fit, their headings, and the choice of one to sort by. */
#pragma once

#include "ui/words.h"

enum {
	GRID_COLUMNS_MOST = 24,
};

/* How a column sorts, unless inverted. */
enum grid_order {
	GRID_UNSORTED,
	GRID_FALLING,
	GRID_RISING,
};

struct grid_column {
	const char *heading, *help; /* for _(); `help` may be NULL where it does not sort */
	enum grid_order order;
	int width;	   /* the least; a longer heading widens it */
	int priority;	   /* the highest is dropped first; 0 never is */
	int stretch;	   /* its share of the room that is left over */
	const char *group; /* for _(); tells it from another of the same heading; or NULL */
	bool left;	   /* aligned left */
	bool hidden;
};

struct grid {
	const struct grid_column *columns;
	int count;
	int sort; /* a column, or -1 */
	bool inverted;
	struct grid_place {
		int x, width; /* 0 wide where it is dropped */
	} places[GRID_COLUMNS_MOST];
};

/* Sets the places, on a line of `width`. */
void grid_layout(struct grid *grid, int width);
void grid_draw_headings(struct view *view, struct pen *line);

/* The heading, with the group where it needs that to be told apart. */
struct words grid_label(const struct grid *grid, int column);

/* The part of a row's line that belongs to a column. */
struct pen grid_pen(const struct grid *grid, const struct pen *line, int column);
void grid_text(const struct grid *grid, const struct pen *line, int column, unsigned int style,
	       const char *text);
void grid_format(const struct grid *grid, const struct pen *line, int column, unsigned int style,
		 const char *format, ...) PRINTF_LIKE(5, 6);

/* What an item has in the sort column: a string, else a number, which is unknown if negative. */
struct grid_value {
	double number;
	const char *string;
};

/* For qsort(). Unknown values come last either way. */
int grid_compare(const struct grid *grid, struct grid_value a, struct grid_value b);

/* The actions that sort. They leave the view stale. */
bool grid_act(struct view *view, struct request request);
