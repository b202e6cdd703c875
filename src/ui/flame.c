#include "ui/flame.h"

#include <math.h>

#include "ui/app.h"
#include "ui/names.h"
#include "ui/tree_rows.h"

enum {
	LEVELS_BELOW = 6, /* that stay in sight under the cursor, where there are any */
	CHANGE_ROOM_LEAST = 16,
	LABEL_ROOM_LEAST = 6,
};

/* A node's place. Its edges are in columns, and not yet rounded. */
struct box {
	uint32_t node, level;
	double from, to;
};

/* By level, and within one from left to right. */
typedef VEC(struct box) box_vec;

/* In a diff both profiles count, so that what has vanished is still there to be seen. */
static double weight(const struct tree *tree, size_t index)
{
	const struct tree_node *node = &tree->nodes[index];
	double now = tree_percent(tree, node, node->total);

	return tree->diff ? now + tree_old_percent(tree, node) : now;
}

static size_t end_of(const struct tree *tree, size_t node)
{
	return node + 1 + tree->nodes[node].descendants;
}

static int left_of(const struct box *box)
{
	return (int)lround(box->from);
}

static int width_of(const struct box *box)
{
	return (int)lround(box->to) - left_of(box);
}

/* Parked tasks have a share of their own total, so the roots may add up to more than the whole. */
static double weight_of_roots(const struct tree *tree)
{
	double whole = weight(tree, 0);

	return whole + (tree->parked ? 100 : 0) + (tree->old_parked ? 100 : 0);
}

/* Those too narrow to draw are left out, unless they lead to the cursor. */
static void add_children(box_vec *boxes, const struct tree *tree, struct box parent, double scale,
			 size_t cursor)
{
	size_t end = end_of(tree, parent.node);
	bool awaits_cursor = cursor > parent.node && cursor < end;
	struct box box = { .level = parent.level + 1, .to = parent.from };

	for (size_t child = parent.node + 1; child < end; child = end_of(tree, child)) {
		bool on_path = cursor >= child && cursor < end_of(tree, child);

		box.node = child;
		box.from = box.to;
		box.to += scale * weight(tree, child);
		awaits_cursor &= !on_path;
		if (on_path || box.to - box.from >= 1)
			vec_push(boxes, box);
		else if (!tree->diff && !awaits_cursor && (parent.node || !tree->parked))
			break; /* the rest are narrower still */
	}
}

/* Level 0 is the zoomed node, or the root, which is not drawn. */
static box_vec lay_out(const struct view *view, const struct tree *tree, uint32_t levels)
{
	uint32_t top = view->outline->top;
	double whole = top ? weight(tree, top) : weight_of_roots(tree);
	box_vec boxes = { 0 };

	vec_push(&boxes, (struct box){ top, 0, 0, view->width });
	for (size_t i = 0; i < boxes.count && boxes.at[i].level < levels; i++)
		add_children(&boxes, tree, boxes.at[i], whole > 0 ? view->width / whole : 0,
			     view_selected(view));
	return boxes;
}

static uint32_t cursor_level(const struct view *view, const struct tree *tree)
{
	return tree->nodes[view_selected(view)].depth - tree->nodes[view->outline->top].depth;
}

static bool is_hit(const struct flame *flame, const struct view *view, const struct box *box)
{
	int x = view->app->pointer.x - view->x, line = view->app->pointer.y - view->y;

	return box->node && line >= 0 && line < view->height &&
	       box->level == flame->first_level + line && x >= left_of(box) &&
	       x < left_of(box) + width_of(box);
}

static void draw_label(struct pen *pen, const struct tree *tree, const struct tree_node *node)
{
	if (tree->diff && pen_room(pen) >= CHANGE_ROOM_LEAST)
		pen_right(pen, STYLE_PLAIN, words_format("%+.1f", tree_change(tree, node)).text);
	else if (tree->diff && fabs(tree_change(tree, node)) >= 1)
		pen_text(pen, STYLE_PLAIN, tree_change(tree, node) > 0 ? "+" : "-");
	if (pen_room(pen) > 1)
		pen_text(pen, STYLE_PLAIN, names_shorten(node->name, pen_room(pen)).text);
}

/* For a cursor too narrow to hold its name: on whichever side has more room. */
static void draw_label_beside(const struct view *view, struct pen box, const struct tree_node *node)
{
	int before = box.x - 1 - view->x, after = view->x + view->width - box.end;
	struct words name = names_shorten(node->name, MIN(MAX(before, after), view->width / 2) - 2);
	int width = pen_measure(name.text) + 2;
	struct pen pen = { box.y, after >= before ? box.end : box.x - 1 - width, 0, 0, NULL };

	pen.end = pen.x + width;
	pen_format(&pen, STYLE_ACCENT | STYLE_BOLD, " %s ", name.text);
}

/* With colour a box is a bar of it. Without, only the cursor's is a bar, and the others are lines.
 */
static void draw_box(struct view *view, const struct built_tree *built, const struct box *box,
		     int y)
{
	const struct tree_node *node = &built->tree->nodes[box->node];
	const struct app *app = view->app;
	bool selected = box->node == view_selected(view), color = app->settings.color;
	bool faded = !outline_allows(view->outline, box->node) || tree_is_idle(built->tree, node);
	int x = view->x + MIN(left_of(box), view->width - 1);
	struct pen pen = { y, x, x + MAX(width_of(box), selected),
			   .marked = *app->search.text ? app->search.text : view->filter };

	pen.base = faded ? STYLE_DIM : tree_rows_heat_style(built->tree, node);
	if (selected)
		pen.base = color ? STYLE_ACCENT | STYLE_REVERSE | STYLE_BOLD : STYLE_REVERSE;
	else if (color && !faded)
		pen.base |= STYLE_REVERSE;
	if (built->has_libraries && built_tree_is_application(built, box->node))
		pen.base |= STYLE_BOLD;
	if (*pen.marked && view_text_matches(node->name, pen.marked))
		pen.base |= STYLE_UNDERLINE;
	pen_fill(pen);
	pen_text(&pen, STYLE_PLAIN, selected ? ">" : pen_glyph(GLYPH_SLIVER));
	if (!(pen.base & STYLE_REVERSE) && pen_room(&pen) > 0) {
		struct pen rest = pen;

		pen_repeat(&rest, STYLE_PLAIN, "_", pen_room(&rest));
	}
	if (selected && width_of(box) < LABEL_ROOM_LEAST)
		draw_label_beside(view, pen, node);
	else
		draw_label(&pen, built->tree, node);
}

static void scroll(struct flame *flame, const struct view *view, const struct tree *tree)
{
	uint32_t level = cursor_level(view, tree), height = MAX(view->height, 1);
	uint32_t below =
		MIN(MIN(tree->nodes[view_selected(view)].descendants, LEVELS_BELOW), height / 2);

	if (level + below >= flame->first_level + height)
		flame->first_level = level + below - height + 1;
	flame->first_level = MAX(MIN(flame->first_level, level), !view->outline->top);
}

void flame_draw(struct flame *flame, struct view *view, const struct built_tree *built)
{
	scroll(flame, view, built->tree);

	box_vec boxes = lay_out(view, built->tree, flame->first_level + view->height - 1);
	const struct box *selected = NULL;

	flame->hovered = 0;
	vec_each(box, &boxes) {
		if (box->level < flame->first_level || view->height < 1)
			continue;
		draw_box(view, built, box, view->y + (int)(box->level - flame->first_level));
		if (box->node == view_selected(view))
			selected = box;
		if (view->app->pointer.hovering && is_hit(flame, view, box))
			flame->hovered = box->node;
	}
	/* Where it is too narrow for a column of its own, its neighbour has drawn over it. */
	if (selected)
		draw_box(view, built, selected,
			 view->y + (int)(selected->level - flame->first_level));
	vec_free(&boxes);
}

/* 0 where there is none. */
static size_t neighbour(const struct view *view, const struct tree *tree, int step)
{
	uint32_t level = cursor_level(view, tree);
	box_vec boxes = lay_out(view, tree, level);
	size_t at = 0, found = 0;

	while (at < boxes.count && boxes.at[at].node != view_selected(view))
		at++;
	for (at += step; !found && at < boxes.count && boxes.at[at].level == level; at += step)
		if (outline_allows(view->outline, boxes.at[at].node))
			found = boxes.at[at].node;
	vec_free(&boxes);
	return found;
}

static size_t pointed_at(const struct flame *flame, const struct view *view,
			 const struct tree *tree)
{
	box_vec boxes = lay_out(view, tree, flame->first_level + view->height);
	size_t found = 0;

	vec_each(box, &boxes)
		if (is_hit(flame, view, box) && outline_allows(view->outline, box->node))
			found = box->node;
	vec_free(&boxes);
	return found;
}

static size_t first_child(const struct view *view, const struct tree *tree, size_t node)
{
	for (size_t child = node + 1; child < end_of(tree, node); child = end_of(tree, child))
		if (outline_allows(view->outline, child))
			return child;
	return 0;
}

/* Above the zoomed node is its caller, so the zoom widens to that. */
static size_t go_up(struct view *view, const struct tree *tree, size_t node)
{
	size_t parent = tree->nodes[node].parent;

	if (node == view->outline->top)
		outline_zoom(view->outline, parent);
	return parent ? parent : node;
}

bool flame_act(const struct flame *flame, struct view *view, const struct built_tree *built,
	       struct request request)
{
	const struct tree *tree = built->tree;
	size_t node = view_selected(view), next = 0;

	if (node == VIEW_NO_ITEM)
		return false;
	switch (request.action) {
	case ACTION_UP:
		next = go_up(view, tree, node);
		break;
	case ACTION_DOWN:
		next = built_tree_hotter(built, view->outline, node)
			       ?: first_child(view, tree, node);
		break;
	case ACTION_EXPAND:
	case ACTION_COLLAPSE:
		next = neighbour(view, tree, request.action == ACTION_EXPAND ? 1 : -1);
		break;
	case ACTION_PAGE_UP:
		return view_act(view, (struct request){ .action = ACTION_FIRST });
	case ACTION_PAGE_DOWN:
	case ACTION_LAST:
		return view_act(view, (struct request){ .action = ACTION_HOTTEST });
	case ACTION_OPEN:
	case ACTION_TOGGLE:
		return view_act(view, (struct request){ .action = ACTION_ZOOM });
	case ACTION_POINT:
		next = pointed_at(flame, view, tree);
		if (next && request.argument)
			outline_zoom(view->outline, next == view->outline->top ? 0 : next);
		break;
	case ACTION_TOGGLE_SUBTREE:
	case ACTION_EXPAND_ALL:
	case ACTION_COLLAPSE_ALL:
		break;
	default:
		return false;
	}
	if (next)
		view_select(view, next);
	return true;
}
