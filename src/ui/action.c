#include "ui/action.h"

#include <stdio.h>

#include "ui/input.h"
#include "util/i18n.h"
#include "util/macros.h"

/* clang-format off */
static const struct binding bindings[] = {
	{ N_("Everywhere"), ACTION_UP, { INPUT_UP, 'k' }, N_("move up; the wheel does too") },
	{ NULL, ACTION_DOWN, { INPUT_DOWN, 'j' }, N_("move down") },
	{ NULL, ACTION_PAGE_UP, { INPUT_PAGE_UP }, N_("move up a page") },
	{ NULL, ACTION_PAGE_DOWN, { INPUT_PAGE_DOWN }, N_("move down a page") },
	{ NULL, ACTION_FIRST, { INPUT_HOME, 'g' }, N_("go to the first row") },
	{ NULL, ACTION_LAST, { INPUT_END, 'G' }, N_("go to the last row") },
	{ NULL, ACTION_OPEN, { INPUT_ENTER }, N_("open; a double click does too") },
	{ NULL, ACTION_BACK, { INPUT_ESCAPE }, N_("go back; first ends a filter or a zoom") },
	{ NULL, ACTION_SEARCH, { '/', INPUT_F3 }, N_("search") },
	{ NULL, ACTION_SEARCH_NEXT, { 'n' }, N_("go to the next match") },
	{ NULL, ACTION_SEARCH_PREVIOUS, { 'N' }, N_("go to the previous match") },
	{ NULL, ACTION_FILTER, { '\\', INPUT_F4 }, N_("filter: show only what matches") },
	{ NULL, ACTION_FREEZE, { 'p', 'Z' }, N_("freeze the display; collection goes on") },
	{ NULL, ACTION_NEXT_TAB, { INPUT_TAB }, N_("go to the next tab") },
	{ NULL, ACTION_PREVIOUS_TAB, { INPUT_BACK_TAB }, N_("go to the previous tab") },
	{ NULL, ACTION_TAB, { '1', '2', '3', '4', '5', '6' }, N_("go to that tab") },
	{ NULL, ACTION_REDRAW, { INPUT_CONTROL('L') }, N_("draw the screen again") },
	{ NULL, ACTION_HELP, { '?', 'h', INPUT_F1 }, N_("help") },
	{ NULL, ACTION_QUIT, { 'q', INPUT_F10 }, N_("quit") },

	{ N_("Tables"), ACTION_SORT, { 's', INPUT_F6 }, N_("sort; a click on a heading does too") },
	{ NULL, ACTION_SORT_LEFT, { '<' }, N_("sort by the column to the left") },
	{ NULL, ACTION_SORT_RIGHT, { '>' }, N_("sort by the column to the right") },
	{ NULL, ACTION_INVERT, { 'I' }, N_("invert the order") },
	{ NULL, ACTION_EVENTS, { 'e' }, N_("live events: a line for each thread created") },
	{ NULL, ACTION_PROFILES, { 'o' }, N_("saved profiles") },
	{ NULL, ACTION_RECORD, { 'r' }, N_("record a profile: asks for how long") },
	{ NULL, ACTION_LATENCY, { 'L' }, N_("turn the latency probes off and on") },
	{ NULL, ACTION_DELETE, { 'd' }, N_("delete a saved profile, after asking") },
	{ NULL, ACTION_SERVICES, { 'F' }, N_("fold each service's processes into one row") },

	{ N_("Trees"), ACTION_EXPAND, { INPUT_RIGHT, '+' }, N_("expand") },
	{ NULL, ACTION_COLLAPSE, { INPUT_LEFT, '-' }, N_("collapse, or go to the parent") },
	{ NULL, ACTION_TOGGLE, { ' ' }, N_("expand or collapse; Enter and a click do too") },
	{ NULL, ACTION_TOGGLE_SUBTREE, { '*' }, N_("expand or collapse the whole subtree") },
	{ NULL, ACTION_EXPAND_ALL, { 'E' }, N_("expand all") },
	{ NULL, ACTION_COLLAPSE_ALL, { 'C' }, N_("collapse all") },
	{ NULL, ACTION_HOTTEST, { 'H' }, N_("go down to where the time is spent") },
	{ NULL, ACTION_ZOOM, { 'z' }, N_("zoom to this node, or out again") },
	{ NULL, ACTION_FLAME, { 'f' }, N_("the tree as a flame graph, and back") },
	{ NULL, ACTION_STATE, { 'w' }, N_("show all, active, running or waiting threads") },
	{ NULL, ACTION_SETTINGS, { 't' }, N_("tree settings") },
	{ NULL, ACTION_SHARE, { 'x' }, N_("share: a file, the clipboard or mail") },
	{ NULL, ACTION_RESET, { '0' }, N_("start afresh, after asking") },

	{ N_("Time"), ACTION_EARLIER, { '[' }, N_("step back in time; Esc returns") },
	{ NULL, ACTION_LATER, { ']' }, N_("step forward") },
	{ NULL, ACTION_EARLIER_FINDING, { '{' }, N_("jump to the finding before") },
	{ NULL, ACTION_LATER_FINDING, { '}' }, N_("jump to the next finding") },
	{ NULL, ACTION_GO_TO_TIME, { '@' }, N_("go to a time: 14:02, 10m ago") },
	{ NULL, ACTION_COMPARE, { 'c' }, N_("on the timeline, compare two selected ranges") },
};
/* clang-format on */

static int key_count(const struct binding *binding)
{
	size_t count = 0;

	while (count < ARRAY_SIZE(binding->keys) && binding->keys[count])
		count++;
	return count;
}

const struct binding *action_binding(size_t index)
{
	return index < ARRAY_SIZE(bindings) ? &bindings[index] : NULL;
}

struct request action_of_key(int key)
{
	for (size_t i = 0; i < ARRAY_SIZE(bindings); i++)
		for (int k = 0; k < key_count(&bindings[i]); k++)
			if (bindings[i].keys[k] == key)
				return (struct request){ bindings[i].action, k };
	return (struct request){ .action = ACTION_NONE };
}

int action_first_key(enum action action)
{
	for (size_t i = 0; i < ARRAY_SIZE(bindings); i++)
		if (bindings[i].action == action)
			return bindings[i].keys[0];
	return 0;
}

struct action_keys action_keys(const struct binding *binding, bool ascii)
{
	struct action_keys keys = { "" };
	size_t used = 0;

	for (int k = 0; k < key_count(binding) && used < sizeof(keys.text); k++)
		used += snprintf(keys.text + used, sizeof(keys.text) - used, "%s%s", k ? " " : "",
				 input_name(binding->keys[k], ascii).text);
	return keys;
}
