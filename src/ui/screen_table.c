/* The process table. */
#include <string.h>

#include "model/service.h"
#include "model/title.h"
#include "ui/grid.h"
#include "ui/screens.h"
#include "ui/table_header.h"
#include "ui/words.h"
#include "util/i18n.h"

enum {
	MARK_WIDTH = 1,
};

typedef VEC(uint64_t) id_vec;

struct table_screen {
	struct view view;
	struct grid grid;
	struct grid_column columns[COLUMN_COUNT];
	bool folded; /* each row is a service */

	const struct table *table; /* held: what the rows were arranged from */
	struct services services;  /* the same, folded */
	process_vec rows;
	id_vec wanted; /* those whose details were last asked for */
	bool wants_all;
};

_Static_assert((int)COLUMN_COUNT <= GRID_COLUMNS_MOST, "the grid has a place for each column");

static void update(struct view *view, unsigned int news UNUSED)
{
	view->stale |= ((struct table_screen *)view)->table != view->app->table;
	/* Command lines are asked for when a search begins, and may come after its keys. */
	if (view->app->search.failed && view == app_top(view->app) &&
	    (search_is_asking(view->app) || view->app->message.text)) {
		view_refresh(view);
		search_retry(view);
	}
}

static void place_columns(struct table_screen *screen)
{
	struct column_place places[COLUMN_COUNT];
	size_t count =
		column_layout_screen(screen->view.width - MARK_WIDTH, screen->grid.sort, places);

	memset(screen->grid.places, 0, sizeof(screen->grid.places));
	for (size_t i = 0; i < count; i++)
		screen->grid.places[places[i].id] =
			(struct grid_place){ MARK_WIDTH + places[i].x, places[i].width };
}

static const struct table *table_of(const struct view *view)
{
	const struct table_screen *screen = (const struct table_screen *)view;

	return screen->services.table ? screen->services.table : screen->table;
}

/* Our own few threads would top a quiet machine's rates, and Enter would then profile us. */
static void move_own_last(process_vec *rows)
{
	for (size_t i = rows->count; i--;) {
		const struct process *row = rows->at[i];

		if (!row->own)
			continue;
		memmove(rows->at + i, rows->at + i + 1, (rows->count - i - 1) * sizeof(*rows->at));
		rows->at[rows->count - 1] = row;
	}
}

static size_t arrange(struct view *view)
{
	struct table_screen *screen = (struct table_screen *)view;
	process_vec *rows = &screen->rows;

	place_columns(screen);
	table_release(screen->table);
	screen->table = table_hold(view->app->table);
	services_free(&screen->services);
	if (screen->folded)
		services_fold(&screen->services, screen->table);
	column_sort(table_of(view), screen->grid.sort, screen->grid.inverted, rows);
	if (screen->grid.sort == COLUMN_RATE)
		move_own_last(rows);
	return rows->count;
}

static const struct process *process_of(const struct view *view, size_t item)
{
	return ((const struct table_screen *)view)->rows.at[item];
}

static uint64_t id(struct view *view, size_t item)
{
	return process_of(view, item)->id;
}

static bool shows(const struct view *view, enum column_id column)
{
	return view->grid->places[column].width;
}

static bool is_named(struct view *view, size_t item, const char *text)
{
	const struct process *process = process_of(view, item);

	return view_text_matches(process->comm, text) ||
	       view_text_matches(title_of_process(process).text, text) ||
	       view_text_matches(words_format("%d", process->pid).text, text);
}

static bool matches(struct view *view, size_t item, const char *text)
{
	for (int i = 0; i < COLUMN_COUNT; i++)
		if (column_get(i)->string &&
		    view_text_matches(column_get(i)->string(process_of(view, item)), text))
			return true;
	return is_named(view, item, text);
}

static void draw_header(struct view *view, struct layout *layout)
{
	table_header_draw(view, table_of(view), layout);
}

/* "java Shop", "gunicorn ×9". It may reach into the blanks before the next column's figure. */
static void draw_command(struct view *view, const struct process *process, const struct pen *line,
			 int next_width)
{
	size_t size = services_size(&((struct table_screen *)view)->services, process->id);
	struct words count = words_times(size);
	struct title title = title_of_process(process);
	struct pen pen = grid_pen(view->grid, line, COLUMN_COMMAND);

	if (!pen_room(&pen))
		return;
	if (shows(view, COLUMN_THREADS))
		pen.end += MAX(view->grid->places[COLUMN_THREADS].width - next_width, 0);

	int room = pen_room(&pen) - pen_measure(count.text);
	struct words both = words_format("%s %s", process->comm, title.text);
	const char *name = !*title.text			    ? process->comm
			   : pen_measure(both.text) <= room ? both.text
							    : title.text;

	pen_cell(&pen, MIN(pen_measure(name), room), STYLE_PLAIN, name);
	pen_text(&pen, STYLE_BOLD, count.text);
}

static struct words forks_of(const struct process *process)
{
	return words_format(_("forks %s/s"), words_rate(process->fork_rate).text);
}

/* A server that forks creates no threads, so its rate takes the room of their trend and latency. */
static void draw_forks(struct view *view, const struct process *process, const struct pen *line)
{
	if (process->fork_rate <= 0 || process->recent.spawned || shows(view, COLUMN_FORK_RATE) ||
	    !shows(view, COLUMN_TREND) || !shows(view, COLUMN_P50))
		return;

	struct pen pen = grid_pen(view->grid, line, COLUMN_TREND);

	pen.end = grid_pen(view->grid, line, COLUMN_P50).end;
	pen_cell(&pen, pen_room(&pen), STYLE_PLAIN, forks_of(process).text);
}

static void draw_row(struct view *view, size_t item, struct pen *pen)
{
	const struct settings *settings = &view->app->settings;
	const struct column_view context = { table_of(view), settings };
	const struct process *process = process_of(view, item);
	int threads_width = 0;
	struct cell cell;

	if (!process->alive)
		pen->base |= STYLE_DIM;
	if (process->findings.count)
		pen_text(pen, words_finding_mark_style(process->findings.at), "!");
	else if (process->alive && process->unreadable)
		pen_text(pen, STYLE_WARNING | STYLE_REVERSE, "?");
	for (int i = 0; i < COLUMN_COUNT; i++) {
		if (!shows(view, i) || i == COLUMN_COMMAND)
			continue;
		column_cell(i, process, &context, &cell);
		if (i == COLUMN_TREND)
			column_trend_text(&process->trend, view->grid->places[i].width,
					  settings->ascii, cell.text);
		if (i == COLUMN_THREADS)
			threads_width = pen_measure(cell.text);
		grid_text(view->grid, pen, i, cell.tone, cell.text);
	}
	draw_command(view, process, pen, threads_width);
	draw_forks(view, process, pen);
}

/* Details cost reads of /proc, so they are asked for only where they would show. */
static void want_details(struct view *view, struct pen *headings UNUSED)
{
	struct table_screen *screen = (struct table_screen *)view;
	struct source *source = view->app->source;
	bool shown = shows(view, COLUMN_USER) || shows(view, COLUMN_UNIT) ||
		     shows(view, COLUMN_RUNTIME) || shows(view, COLUMN_COMMAND_LINE);
	bool sorted = screen->grid.sort != COLUMN_COMMAND && column_get(screen->grid.sort)->string;
	bool all =
		sorted || *view->filter || *view->app->search.text || search_is_asking(view->app);
	size_t end = MIN(view->top + view->height, view->rows.count);
	id_vec ids = { 0 };

	for (size_t row = view->top; !all && row < end; row++) {
		const struct process *process = process_of(view, view->rows.at[row]);

		if (shown || row == view->cursor || title_is_likely(process) ||
		    view_row_at(view, view->app->pointer.x, view->app->pointer.y) == row)
			vec_push(&ids, process->id);
	}
	if (source->ops->want_details && (all || ids.count) &&
	    (ids.count != screen->wanted.count || all != screen->wants_all ||
	     (ids.count && memcmp(ids.at, screen->wanted.at, ids.count * sizeof(*ids.at)) != 0)))
		source->ops->want_details(source, ids.at, ids.count);
	screen->wants_all = all;
	vec_free(&screen->wanted);
	screen->wanted = ids;
}

/* The header has the gravest finding already, so that one's evidence is shown instead. */
static void describe_finding(const struct process *process, bool in_header, struct pen lines[2])
{
	struct finding_words words = finding_describe(process->findings.at);
	bool more = in_header && *words.evidence;
	unsigned int style = more ? STYLE_PLAIN : words_finding_style(process->findings.at);
	struct words text =
		words_format("%s: %s", process->comm, more ? words.evidence : words.text);
	bool fits = pen_measure(text.text) <= pen_room(&lines[1]);

	pen_text(&lines[1], style, fits ? text.text : pen_words(&lines[0], style, text.text));
	finding_words_free(&words);
}

static void draw_summary(struct view *view, size_t item, struct pen *lines)
{
	const struct process *process = process_of(view, item);
	const char *unreadable = process_unreadable_reason(process->unreadable);
	struct pen *pen = &lines[1];

	if (process->findings.count) {
		describe_finding(process, process == column_gravest(table_of(view)), lines);
		return;
	}
	pen_format(pen, STYLE_PLAIN, "%s:", process->comm);
	pen_part(pen, STYLE_WARNING, process->alive ? NULL : _("ended"));
	if (process->alive && unreadable)
		pen_part(pen, STYLE_BOLD, words_format(_("unreadable: %s"), unreadable).text);
	pen_part(pen, STYLE_PLAIN, process->fork_rate > 0 ? forks_of(process).text : NULL);
	pen_part(pen, STYLE_PLAIN, process->unit);
	pen_part(pen, STYLE_PLAIN, process->runtime);
	pen_part(pen, STYLE_DIM, process->command_line);
}

static const char *when_empty(struct view *view UNUSED)
{
	return _("No process is in scope now.");
}

static void notes(struct view *view, note_vec *list)
{
	words_note_session(view->app, view->app->table, list);
}

/* A service's row has the id of its oldest process, which may have gone. */
static struct focus focus_of(struct view *view, size_t item)
{
	struct table_screen *screen = (struct table_screen *)view;
	const struct process *row = process_of(view, item);

	if (!screen->folded)
		return (struct focus){ .process_id = row->id };
	return (struct focus){ table_find_pid(screen->table, row->pid)->id,
			       .service = services_size(&screen->services, row->id) > 1 };
}

static void toggle_services(struct table_screen *screen, size_t item)
{
	struct view *view = &screen->view;

	if (item != VIEW_NO_ITEM && !screen->folded && process_of(view, item)->service)
		view->selected_id = process_of(view, item)->service;
	screen->folded = !screen->folded;
	view->stale = true;
}

static bool act(struct view *view, struct request request)
{
	size_t item = view_selected(view);

	if (request.action == ACTION_SERVICES) {
		toggle_services((struct table_screen *)view, item);
		return true;
	}
	if (item == VIEW_NO_ITEM ||
	    (request.action != ACTION_OPEN && request.action != ACTION_RECORD))
		return false;
	view_select(view, item);
	if (request.action == ACTION_OPEN)
		process_screen_open(view->app, focus_of(view, item));
	else
		recording_ask(view, focus_of(view, item));
	return true;
}

static void hints(struct view *view, hint_vec *bar)
{
	const struct source_ops *source = view->app->source->ops;

	hints_add(bar, ACTION_OPEN, _("open"));
	rewind_hints(view->app, bar);
	hints_add(bar, ACTION_SORT, _("sort"));
	hints_add(bar, ACTION_SEARCH, _("search"));
	hints_add(bar, ACTION_SERVICES,
		  ((struct table_screen *)view)->folded ? _("processes") : _("services"));
	if (source->record)
		hints_add(bar, ACTION_RECORD, _("record"));
	if (source->want_events)
		hints_add(bar, ACTION_EVENTS, _("events"));
	hints_add(bar, ACTION_PROFILES, _("profiles"));
	hints_add(bar, ACTION_FILTER, _("filter"));
	if (!view->app->frozen && !view->app->table->past)
		hints_add(bar, ACTION_FREEZE, _("freeze"));
	if (source->set_latency)
		hints_add(bar, ACTION_LATENCY, _("latency probes"));
	hints_finish(bar, view->app);
}

static void close_screen(struct view *view)
{
	struct table_screen *screen = (struct table_screen *)view;

	table_release(screen->table);
	services_free(&screen->services);
	vec_free(&screen->rows);
	vec_free(&screen->wanted);
}

static const struct view_ops ops = {
	.rewinds = true,
	.summary_lines = 2,
	.update = update,
	.arrange = arrange,
	.id = id,
	.matches = matches,
	.is_named = is_named,
	.act = act,
	.close = close_screen,
	.draw_header = draw_header,
	.draw_caption = want_details,
	.draw_row = draw_row,
	.draw_summary = draw_summary,
	.when_empty = when_empty,
	.notes = notes,
	.hints = hints,
};

void table_screen_open(struct app *app)
{
	struct table_screen *screen = view_new(app, &ops, sizeof(*screen));

	for (int i = 0; i < COLUMN_COUNT; i++) {
		const struct column *column = column_get(i);

		screen->columns[i] =
			(struct grid_column){ .heading = column->heading,
					      .help = column->help,
					      .group = column->group,
					      .left = column->left,
					      .order = !column_sorts(i)	   ? GRID_UNSORTED
						       : column_ascends(i) ? GRID_RISING
									   : GRID_FALLING };
	}
	screen->grid = (struct grid){ screen->columns, COLUMN_COUNT, .sort = app->settings.sort };
	screen->view.grid = &screen->grid;
	app_push(&screen->view);
}
