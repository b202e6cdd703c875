#include "ui/grid.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "ui/app.h"
#include "ui/menu.h"
#include "util/i18n.h"

/* gettext() answers the empty string with the catalogue's own header. */
static const char *heading_of(const struct grid_column *column)
{
	return *column->heading ? _(column->heading) : "";
}

static int least_needed(const struct grid *grid)
{
	int least = -1;

	for (int i = 0; i < grid->count; i++)
		if (grid->places[i].width && grid->columns[i].priority && i != grid->sort &&
		    (least < 0 || grid->columns[i].priority >= grid->columns[least].priority))
			least = i;
	return least;
}

void grid_layout(struct grid *grid, int width)
{
	int x = 0, spare = width + 1, stretch = 0, dropped;

	for (int i = 0; i < grid->count; i++) {
		const struct grid_column *column = &grid->columns[i];
		int heading = pen_measure(heading_of(column)) + (i == grid->sort);

		grid->places[i].width = column->hidden ? 0 : MAX(column->width, heading);
		spare -= grid->places[i].width ? grid->places[i].width + 1 : 0;
	}
	while (spare < 0 && (dropped = least_needed(grid)) >= 0) {
		spare += grid->places[dropped].width + 1;
		grid->places[dropped].width = 0;
	}
	for (int i = 0; i < grid->count; i++)
		stretch += grid->places[i].width ? grid->columns[i].stretch : 0;
	for (int i = 0; i < grid->count; i++) {
		struct grid_place *place = &grid->places[i];
		int share = grid->columns[i].stretch;

		if (!place->width)
			continue;
		if (share && stretch) {
			int extra = spare * share / stretch;

			place->width = MAX(place->width + extra, 1);
			spare -= extra;
			stretch -= share;
		}
		place->x = x;
		x += place->width + 1;
	}
}

struct words grid_label(const struct grid *grid, int column)
{
	const struct grid_column *mine = &grid->columns[column];

	for (int i = 0; mine->group && i < column; i++)
		if (!strcmp(grid->columns[i].heading, mine->heading))
			return words_format("%s %s", _(mine->group), heading_of(mine));
	return words_format("%s", heading_of(mine));
}

struct pen grid_pen(const struct grid *grid, const struct pen *line, int column)
{
	struct pen pen = *line;

	pen.x = grid->places[column].x;
	return pen_split(&pen, grid->places[column].width);
}

void grid_text(const struct grid *grid, const struct pen *line, int column, unsigned int style,
	       const char *text)
{
	struct pen pen = grid_pen(grid, line, column);

	pen_cell(&pen, pen_room(&pen), grid->columns[column].left ? style : style | STYLE_RIGHT,
		 text);
}

void grid_format(const struct grid *grid, const struct pen *line, int column, unsigned int style,
		 const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	grid_text(grid, line, column, style, text);
}

static bool ascends(const struct grid *grid)
{
	return (grid->columns[grid->sort].order == GRID_RISING) != grid->inverted;
}

void grid_draw_headings(struct view *view, struct pen *line)
{
	const struct grid *grid = view->grid;

	for (int i = 0; i < grid->count; i++) {
		const char *heading = heading_of(&grid->columns[i]);
		struct pen pen = grid_pen(grid, line, i);

		if (grid->columns[i].order)
			app_add_hotspot(view->app, &pen, (struct request){ ACTION_SORT_BY, i });
		if (i == grid->sort)
			grid_format(grid, line, i, STYLE_BOLD | STYLE_ACCENT, "%s%s", heading,
				    pen_glyph(ascends(grid) ? GLYPH_ASCENDING : GLYPH_DESCENDING));
		else
			grid_text(grid, line, i, STYLE_BOLD, heading);
	}
}

int grid_compare(const struct grid *grid, struct grid_value a, struct grid_value b)
{
	bool a_unknown = !a.string && a.number < 0, b_unknown = !b.string && b.number < 0;

	if (a_unknown || b_unknown)
		return a_unknown - b_unknown;

	int order = a.string && b.string ? strverscmp(a.string, b.string)
					 : (a.number > b.number) - (a.number < b.number);

	return ascends(grid) ? order : -order;
}

static void sort_by(struct view *view, int column, bool inverted)
{
	view->grid->sort = column;
	view->grid->inverted = inverted;
	view->stale = true;
}

static void sort_by_neighbour(struct view *view, int step)
{
	const struct grid *grid = view->grid;

	for (int i = grid->sort + step; i >= 0 && i < grid->count; i += step) {
		if (grid->columns[i].order && grid->places[i].width) {
			sort_by(view, i, false);
			return;
		}
	}
}

static void list_columns(struct menu *menu)
{
	const struct grid *grid = menu->owner->grid;

	for (int i = 0; i < grid->count; i++)
		if (grid->columns[i].order)
			menu_add(menu, i, grid_label(grid, i).text, _(grid->columns[i].help));
}

static bool choose_column(struct menu *menu, int column, int step UNUSED)
{
	sort_by(menu->owner, column, false);
	return true;
}

bool grid_act(struct view *view, struct request request)
{
	static const struct menu_ops sort_menu = { .title = N_("Sort by"),
						   .verb = N_("sort"),
						   .opener = ACTION_SORT,
						   .list = list_columns,
						   .choose = choose_column };
	const struct grid *grid = view->grid;

	if (grid->sort < 0)
		return false;
	switch (request.action) {
	case ACTION_SORT:
		menu_open(view, &sort_menu, grid->sort);
		return true;
	case ACTION_SORT_BY:
		if (request.argument < grid->count && grid->columns[request.argument].order)
			sort_by(view, request.argument,
				request.argument == grid->sort && !grid->inverted);
		return true;
	case ACTION_SORT_LEFT:
	case ACTION_SORT_RIGHT:
		sort_by_neighbour(view, request.action == ACTION_SORT_LEFT ? -1 : 1);
		return true;
	case ACTION_INVERT:
		sort_by(view, grid->sort, !grid->inverted);
		return true;
	default:
		return false;
	}
}
