#include "ui/view.h"

#include <string.h>

#include "ui/app.h"
#include "ui/grid.h"
#include "util/text.h"

enum {
	INDENT_WIDTH = 2,
	ROWS_BELOW_HOME = 1,
	NAME_ROOM_LEAST = 24, /* columns that indentation leaves to a name, where it can */
};

void *view_new(struct app *app, const struct view_ops *ops, size_t size)
{
	struct view *view = xcalloc(1, size);

	*view = (struct view){ .ops = ops, .app = app, .stale = true };
	return view;
}

void view_free(struct view *view)
{
	worker_disown(view->app->worker, view);
	if (view->ops->close)
		view->ops->close(view);
	if (view->outline)
		outline_free(view->outline);
	vec_free(&view->rows);
	free(view);
}

struct view *view_active(struct view *view)
{
	return view->inner ? view->inner : view;
}

static uint64_t id_of(struct view *view, size_t item)
{
	if (view->outline)
		return view->outline->nodes.at[item].id;
	return view->ops->id ? view->ops->id(view, item) : item + 1;
}

size_t view_selected(const struct view *view)
{
	return view->cursor < view->rows.count ? view->rows.at[view->cursor] : VIEW_NO_ITEM;
}

static void put_cursor(struct view *view, size_t row)
{
	if (!view->rows.count) {
		view->cursor = 0;
		return;
	}
	view->cursor = MIN(row, view->rows.count - 1);
	view->selected_id = id_of(view, view_selected(view));
}

/* The row of an item; where it has none, the row before. */
static size_t row_of(const struct view *view, size_t item)
{
	size_t low = 0, high = view->rows.count;

	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;

		*(view->rows.at[middle] <= item ? &low : &high) = middle;
	}
	return low;
}

static bool passes_filter(void *context, size_t item)
{
	struct view *view = context;

	return view->ops->matches(view, item, view->filter);
}

static void begin_matching(struct view *view, const char *text)
{
	if (*text && view->ops->begin_matching)
		view->ops->begin_matching(view, text);
}

static void filter_rows(struct view *view, bool anew)
{
	begin_matching(view, view->filter);
	if (view->outline) {
		outline_filter(view->outline, *view->filter ? passes_filter : NULL, view, anew);
		outline_rows(view->outline, &view->rows);
		return;
	}
	view->rows.count = 0;
	for (size_t item = 0; item < view->items; item++)
		if (!*view->filter || passes_filter(view, item))
			vec_push(&view->rows, item);
}

/* The line that an item would be on, with nothing scrolled. A canvas has one for each level. */
static size_t line_of(const struct view *view, size_t item)
{
	size_t level = 0;

	if (!view->canvas)
		return row_of(view, item);
	while ((item = view->outline->nodes.at[item].parent))
		level++;
	return level;
}

/* Where the cursor is until the user moves it. */
static void rest_cursor(struct view *view)
{
	if (!view->home || line_of(view, view->home) + ROWS_BELOW_HOME < (size_t)view->height) {
		put_cursor(view, view->ops->from_end ? SIZE_MAX : 0);
		return;
	}
	put_cursor(view, row_of(view, view->home));
	view->top = view->cursor - MIN(view->cursor, (size_t)view->height / 2);
}

/* The count of rows if it has none. */
static size_t row_of_selection(struct view *view)
{
	size_t row = 0;

	while (row < view->rows.count && id_of(view, view->rows.at[row]) != view->selected_id)
		row++;
	return row;
}

/* Opens the nodes above the selected one, unless it has gone or the filter hides it. */
static void reveal_selection(struct view *view)
{
	for (size_t item = 1; item < view->items; item++) {
		if (id_of(view, item) == view->selected_id && outline_allows(view->outline, item)) {
			outline_reveal(view->outline, item);
			outline_rows(view->outline, &view->rows);
			return;
		}
	}
}

static void find_selection(struct view *view)
{
	size_t offset = view->cursor - MIN(view->top, view->cursor);

	if (!view->moved) {
		rest_cursor(view);
		return;
	}
	if (view->ops->regroups && row_of_selection(view) == view->rows.count)
		reveal_selection(view);

	size_t row = row_of_selection(view);

	put_cursor(view, row < view->rows.count ? row : view->cursor);
	/* A list that shows its beginning keeps doing so; elsewhere the cursor holds its line. */
	if (view->top)
		view->top = view->cursor - MIN(offset, view->cursor);
}

void view_refresh(struct view *view)
{
	if (!view->stale)
		return;
	view->stale = false;
	if (view->ops->arrange)
		view->items = view->ops->arrange(view);
	filter_rows(view, false);
	find_selection(view);
}

static size_t last_top(const struct view *view)
{
	return view->rows.count - MIN(view->rows.count, (size_t)MAX(view->height, 1));
}

void view_scroll(struct view *view)
{
	size_t height = MAX(view->height, 1);

	if (!view->moved && view->home)
		rest_cursor(view);
	if (view->cursor < view->top)
		view->top = view->cursor;
	else if (view->cursor >= view->top + height)
		view->top = view->cursor - height + 1;
	view->top = MIN(view->top, last_top(view));
}

void view_select(struct view *view, size_t item)
{
	if (view->outline && item < view->items) {
		outline_reveal(view->outline, item);
		outline_rows(view->outline, &view->rows);
	}
	put_cursor(view, row_of(view, item));
	view->moved = true;
}

void view_return_to(struct view *view, uint64_t id, bool moved)
{
	view->selected_id = id;
	view->moved = moved;
	find_selection(view);
}

size_t view_row_at(const struct view *view, int x, int y)
{
	if (x < view->x || x >= view->x + view->width || y < view->y || y >= view->y + view->height)
		return VIEW_NO_ITEM;

	size_t row = view->top + (y - view->y);

	return row < view->rows.count ? row : VIEW_NO_ITEM;
}

static size_t add_within(size_t from, long step, size_t last)
{
	return step < 0 ? from - MIN(from, (size_t)-step) : MIN(from + step, last);
}

void view_move(struct view *view, long rows)
{
	if (view->ops->no_cursor) {
		view->top = add_within(view->top, rows, last_top(view));
		put_cursor(view, view->top);
	} else {
		put_cursor(view, add_within(view->cursor, rows, SIZE_MAX));
	}
	view->moved = !view->ops->from_end || view->cursor + 1 < view->rows.count;
}

static void turn_page(struct view *view, long direction)
{
	long rows = direction * MAX(view->height - 1, 1);

	if (!view->ops->no_cursor)
		view->top = add_within(view->top, rows, last_top(view));
	view_move(view, rows);
}

void view_set_filter(struct view *view, const char *text)
{
	size_t item = view_selected(view);

	text_copy(view->filter, sizeof(view->filter), text);
	filter_rows(view, true);
	view->top = 0;
	if (!*text && view->moved && item != VIEW_NO_ITEM)
		view_select(view, item);
	else
		find_selection(view);
}

static bool is_reachable(const struct view *view, size_t item)
{
	if (view->outline)
		return outline_allows(view->outline, item);
	return view->rows.at[row_of(view, item)] == item;
}

typedef bool match_fn(struct view *view, size_t item, const char *text);

static bool select_match(struct view *view, match_fn *match, const char *text, int step)
{
	size_t item = view_selected(view);

	for (size_t tried = 0; match && tried < view->items; tried++) {
		if (step < 0)
			item = (item ? item : view->items) - 1;
		else if (step || tried)
			item = item + 1 < view->items ? item + 1 : 0;
		if (match(view, item, text) && is_reachable(view, item)) {
			view_select(view, item);
			return true;
		}
	}
	return false;
}

bool view_search(struct view *view, const char *text, int step)
{
	if (view_selected(view) == VIEW_NO_ITEM)
		return false;
	begin_matching(view, text);
	return (!step && select_match(view, view->ops->is_named, text, 0)) ||
	       select_match(view, view->ops->matches, text, step);
}

bool view_text_matches(const char *haystack, const char *text)
{
	return haystack && strcasestr(haystack, text);
}

static bool act_on_rows(struct view *view, enum action action)
{
	switch (action) {
	case ACTION_UP:
	case ACTION_DOWN:
		view_move(view, action == ACTION_UP ? -1 : 1);
		return true;
	case ACTION_PAGE_UP:
	case ACTION_PAGE_DOWN:
		turn_page(view, action == ACTION_PAGE_UP ? -1 : 1);
		return true;
	case ACTION_FIRST:
	case ACTION_LAST:
		view_move(view, (action == ACTION_FIRST ? -1 : 1) * (long)view->rows.count);
		return true;
	default:
		return false;
	}
}

/* The outermost node that is drawn above this one, or the node itself. */
static size_t outermost(const struct outline *outline, size_t node)
{
	while (node != outline->top && outline->nodes.at[node].parent)
		node = outline->nodes.at[node].parent;
	return node;
}

/* Returns the node at which that path ends. */
static size_t open_first_children(struct outline *outline, size_t node)
{
	while (outline->nodes.at[node].descendants && outline_allows(outline, node + 1))
		outline_fold(outline, node++, true);
	return node;
}

/* Returns the node to select next, or VIEW_NO_ITEM where the action is not about folds. */
static size_t fold(struct outline *outline, size_t node, enum action action)
{
	bool open = outline_is_open(outline, node);

	switch (action) {
	case ACTION_EXPAND:
		outline_fold(outline, node, true);
		return open ? node + 1 : node;
	case ACTION_COLLAPSE:
		if (!open && node != outermost(outline, node))
			return outline->nodes.at[node].parent;
		outline_fold(outline, node, false);
		return node;
	case ACTION_OPEN:
	case ACTION_CLICK:
	case ACTION_TOGGLE:
		outline_fold(outline, node, !open);
		return node;
	case ACTION_TOGGLE_SUBTREE:
		outline_fold_subtree(outline, node, !outline_is_all_open(outline, node));
		return node;
	case ACTION_EXPAND_ALL:
	case ACTION_COLLAPSE_ALL:
		outline_fold_subtree(outline, outline->top, action == ACTION_EXPAND_ALL);
		return action == ACTION_EXPAND_ALL ? node : outermost(outline, node);
	case ACTION_HOTTEST:
		return open_first_children(outline, node);
	case ACTION_ZOOM:
		outline_zoom(outline, node == outline->top ? 0 : node);
		return node;
	default:
		return VIEW_NO_ITEM;
	}
}

static bool act_on_outline(struct view *view, enum action action)
{
	size_t node = view_selected(view);

	if (!view->outline || node == VIEW_NO_ITEM)
		return false;
	node = fold(view->outline, node, action);
	if (node != VIEW_NO_ITEM)
		view_select(view, node);
	return node != VIEW_NO_ITEM;
}

static bool widen(struct view *view)
{
	if (*view->filter) {
		view_set_filter(view, "");
		return true;
	}
	if (!view->outline || !view->outline->top)
		return false;

	size_t node = view_selected(view);

	outline_zoom(view->outline, 0);
	view_select(view, node);
	return true;
}

bool view_act(struct view *view, struct request request)
{
	view_refresh(view);
	if (request.action == ACTION_BACK && widen(view))
		return true;
	if (view->ops->act && view->ops->act(view, request))
		return true;
	if (view->ops->leaves && view->ops->leaves(view, request.action))
		return false;
	return act_on_rows(view, request.action) || act_on_outline(view, request.action) ||
	       (view->grid && grid_act(view, request));
}

/* Where the selected node is too deep for the room, all rows shift left, a few levels at a time. */
void view_draw_branch(const struct view *view, size_t item, struct pen *pen)
{
	const struct outline *outline = view->outline;
	const struct outline_node *nodes = outline->nodes.at;
	long most = MAX(pen_room(pen) - NAME_ROOM_LEAST, pen_room(pen) / 4) / INDENT_WIDTH;
	long shift = nodes[outline->top].indent, stride = MAX(most / 2, 1);
	long excess = nodes[view_selected(view)].indent - shift - most;

	if (excess > 0)
		shift += (excess + stride - 1) / stride * stride;

	long level = nodes[item].indent - shift, shown = MIN(MAX(level, 0), most);

	pen_blank(pen, shown * INDENT_WIDTH);
	if (!nodes[item].descendants)
		pen_blank(pen, 1);
	else
		pen_text(pen, STYLE_PLAIN,
			 pen_glyph(outline->open[item] ? GLYPH_OPEN : GLYPH_CLOSED));
	pen_text(pen, STYLE_DIM, level == shown ? " " : pen_glyph(GLYPH_ELLIPSIS));
}
