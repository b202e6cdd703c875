/* What the user can ask for, and the keys that ask. Help and the key bar are made from these. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum action {
	ACTION_NONE,

	ACTION_UP,
	ACTION_DOWN,
	ACTION_PAGE_UP,
	ACTION_PAGE_DOWN,
	ACTION_FIRST,
	ACTION_LAST,
	ACTION_OPEN,
	ACTION_BACK,
	ACTION_SEARCH,
	ACTION_SEARCH_NEXT,
	ACTION_SEARCH_PREVIOUS,
	ACTION_FILTER,
	ACTION_FREEZE,
	ACTION_NEXT_TAB,
	ACTION_PREVIOUS_TAB,
	ACTION_TAB, /* with the number of a tab, from 0 */
	ACTION_REDRAW,
	ACTION_HELP,
	ACTION_QUIT,

	ACTION_SORT,
	ACTION_SORT_LEFT,
	ACTION_SORT_RIGHT,
	ACTION_INVERT,
	ACTION_EVENTS,
	ACTION_PROFILES,
	ACTION_RECORD,
	ACTION_LATENCY,
	ACTION_DELETE,
	ACTION_SERVICES,

	ACTION_EXPAND,
	ACTION_COLLAPSE,
	ACTION_TOGGLE,
	ACTION_TOGGLE_SUBTREE,
	ACTION_EXPAND_ALL,
	ACTION_COLLAPSE_ALL,
	ACTION_HOTTEST,
	ACTION_ZOOM,
	ACTION_FLAME,
	ACTION_STATE,
	ACTION_SETTINGS,
	ACTION_SHARE,
	ACTION_RESET,

	ACTION_EARLIER,
	ACTION_LATER,
	ACTION_EARLIER_FINDING,
	ACTION_LATER_FINDING,
	ACTION_GO_TO_TIME,
	ACTION_COMPARE,

	/* These come from the mouse alone. */
	ACTION_SORT_BY, /* with a column */
	ACTION_CLICK,	/* on the row that it has just selected */
	ACTION_POINT, /* a click on a canvas, where the app's pointer is; with 1, a double click */
};

struct request {
	enum action action;
	int argument;
};

struct binding {
	const char *section; /* for _(); set where one begins */
	enum action action;
	int keys[6]; /* the first is the one that the key bar names */
	const char *help;
};

/* In the order of help; NULL after the last. */
const struct binding *action_binding(size_t index);
/* The argument is the key's place among those of its action. */
struct request action_of_key(int key);
int action_first_key(enum action action);

struct action_keys {
	char text[64];
};

/* "? h F1" */
struct action_keys action_keys(const struct binding *binding, bool ascii);
