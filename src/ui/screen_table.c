/* The process table. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "ui/grid.h"
#include "ui/layout.h"
#include "ui/screens.h"
#include "ui/words.h"
#include "util/clock.h"
#include "util/i18n.h"

enum {
	MARK_WIDTH = 1,
	HEADER_TREND_WIDTH = 12,
	NARROW_BELOW = 72, /* columns; the header then does without the cost and the trend */
	WIDE_FROM = 100,
};

typedef VEC(uint64_t) id_vec;

struct table_screen {
	struct view view;
	struct grid grid;
	struct grid_column columns[COLUMN_COUNT];

	id_vec ids;	    /* of the items */
	process_vec sorted; /* the same; its pointers hold only in arrange() */
	struct hash found;  /* the ids that match the text last searched for */
	id_vec wanted;	    /* those whose details were last asked for */
	bool wants_all;
};

_Static_assert((int)COLUMN_COUNT <= GRID_COLUMNS_MOST, "the grid has a place for each column");

static void update(struct view *view, unsigned int news)
{
	view->stale |= !view->app->frozen && news & APP_NEWS_ALL;
}

static void place_columns(struct table_screen *screen)
{
	struct column_place places[COLUMN_COUNT];
	size_t count = column_layout(screen->view.width - MARK_WIDTH, screen->grid.sort, places);

	memset(screen->grid.places, 0, sizeof(screen->grid.places));
	for (size_t i = 0; i < count; i++)
		screen->grid.places[places[i].id] =
			(struct grid_place){ MARK_WIDTH + places[i].x, places[i].width };
}

static size_t arrange(struct view *view)
{
	struct table_screen *screen = (struct table_screen *)view;

	place_columns(screen);
	screen->ids.count = 0;
	column_sort(view->app->table, screen->grid.sort, screen->grid.inverted, &screen->sorted);
	vec_each(process, &screen->sorted)
		vec_push(&screen->ids, (*process)->id);
	return screen->ids.count;
}

static uint64_t id(struct view *view, size_t item)
{
	return ((struct table_screen *)view)->ids.at[item];
}

static bool shows(const struct view *view, enum column_id column)
{
	return view->grid->places[column].width;
}

static bool process_matches(const struct view *view, const struct process *process,
			    const char *text)
{
	char pid[16];

	for (int i = 0; i < COLUMN_COUNT; i++)
		if (column_get(i)->string && (i == COLUMN_COMMAND || shows(view, i)) &&
		    view_text_matches(column_get(i)->string(process), text))
			return true;
	snprintf(pid, sizeof(pid), "%d", process->pid);
	return view_text_matches(pid, text);
}

/* All rows are tried in one pass, since a look-up for each would take the square of that. */
static void begin_matching(struct view *view, const char *text)
{
	struct table_screen *screen = (struct table_screen *)view;
	const struct table *table = view->app->table;

	hash_free(&screen->found, NULL);
	vec_each(process, &table->processes)
		if (process_matches(view, *process, text))
			hash_put(&screen->found, (*process)->id, screen);
}

static bool matches(struct view *view, size_t item, const char *text UNUSED)
{
	return hash_get(&((struct table_screen *)view)->found, id(view, item));
}

static struct words cost_of(const struct table *table, bool roomy)
{
	if (table->self_percent < 0)
		return words_format("%s", "");
	if (table->probe_percent < 0 || table->sight == SIGHT_PROC)
		return words_format(_("cost: self %.1f%%"), table->self_percent);
	if (table->probes_shared && table->sight == SIGHT_LATENCY && roomy)
		return words_format(_("cost: self %.1f%%, machine-wide probes about %.1f%%"),
				    table->self_percent, table->probe_percent);
	return words_format(_("cost: self %.1f%%, probes about %.1f%%"), table->self_percent,
			    table->probe_percent);
}

static void draw_title(struct table_screen *screen, const struct table *table, struct pen pen)
{
	const struct settings *settings = &screen->view.app->settings;

	pen_text(&pen, STYLE_BOLD, PACKAGE_NAME);
	if (pen.end >= NARROW_BELOW)
		pen_right(&pen, STYLE_DIM, cost_of(table, pen.end >= WIDE_FROM).text);

	struct words time = words_time(TIME_OF_DAY, table->wall_ns);
	struct words pace = words_format(_("every %gs"), (double)settings->refresh_ns / NS_PER_S);
	const char *state = table->ended ? _("ended") : pace.text;
	const char *name = table->host ? table->host : "";
	int host_room = pen_room(&pen) - pen_measure(time.text) - pen_measure(state) - 4;
	struct pen host = pen_split(&pen, MIN(pen_measure(name) + 2, host_room));

	pen_part(&host, STYLE_PLAIN, name);
	pen_part(&pen, STYLE_PLAIN, time.text);
	pen_part(&pen, table->ended ? STYLE_WARNING | STYLE_REVERSE : STYLE_PLAIN, state);
}

static void draw_totals(const struct table *table, bool ascii, struct pen pen)
{
	bool known = table->refreshes, timed = table->sight == SIGHT_LATENCY;
	struct words spawns = words_rate(known ? table->spawn_rate : -1);
	char trend[3 * HEADER_TREND_WIDTH + 1];

	column_trend_text(&table->trend, HEADER_TREND_WIDTH, ascii, trend);
	pen_format(&pen, STYLE_BOLD,
		   table->sight == SIGHT_PROC ? _("net growth %s/s") : _("spawns %s/s"),
		   spawns.text);
	if (pen.end >= NARROW_BELOW)
		pen_format(&pen, STYLE_ACCENT, " %s", trend);
	if (table->sight != SIGHT_PROC)
		pen_part(&pen, STYLE_PLAIN,
			 words_format(_("exits %s/s"),
				      words_rate(known ? table->exit_rate : -1).text)
				 .text);
	if (timed)
		pen_part(&pen, known && table->fail_rate > 0 ? STYLE_BAD : STYLE_PLAIN,
			 words_format(_("failed %s/s"),
				      words_rate(known ? table->fail_rate : -1).text)
				 .text);
	else
		pen_part(&pen, STYLE_WARNING,
			 table->sight == SIGHT_PROC ? _("short-lived threads unseen")
						    : _("latency off"));
	if (table->tasks >= 0 && table->tasks_max >= 0)
		pen_right(&pen, STYLE_PLAIN,
			  words_format(_("tasks %" PRId64 " of %" PRId64), table->tasks,
				       table->tasks_max)
				  .text);
}

static void draw_gravest(const struct table *table, struct pen pen)
{
	const struct process *process = column_gravest(table);

	if (!process) {
		pen_text(&pen, STYLE_DIM, _("No findings."));
		return;
	}
	pen_text(&pen, words_finding_mark_style(process->findings.at), "!");
	pen_format(&pen, words_finding_style(process->findings.at), " %s %d: %s", process->comm,
		   process->pid, words_finding(process->findings.at).text);
}

/* Above each run of columns that share a group; it may reach over the blank to their left. */
static void draw_groups(const struct grid *grid, struct pen line)
{
	for (int i = 0, first_x = 0; i < COLUMN_COUNT; i++) {
		const char *group = column_get(i)->group;
		int next = i + 1;

		if (!grid->places[i].width || !group)
			continue;
		while (next < COLUMN_COUNT && !grid->places[next].width)
			next++;
		first_x = first_x ? first_x : grid->places[i].x;
		if (next < COLUMN_COUNT && column_get(next)->group == group)
			continue;

		int end = grid->places[i].x + grid->places[i].width;

		line.x = MAX(MIN(first_x, end - pen_measure(_(group))), line.x ? line.x + 1 : 0);
		pen_cell(&line, end - line.x, STYLE_DIM | STYLE_RIGHT, _(group));
		first_x = 0;
	}
}

static void draw_header(struct view *view, struct layout *layout)
{
	const struct table *table = view->app->table;

	draw_title((struct table_screen *)view, table, layout_line(layout));
	draw_totals(table, view->app->settings.ascii, layout_line(layout));
	draw_gravest(table, layout_line(layout));
	draw_groups(view->grid, layout_line(layout));
}

static void draw_process(struct view *view, const struct column_view *context,
			 const struct process *process, struct pen *pen)
{
	struct cell cell;

	if (!process->alive)
		pen->base |= STYLE_DIM;
	if (process->findings.count)
		pen_text(pen, words_finding_mark_style(process->findings.at), "!");
	for (int i = 0; i < COLUMN_COUNT; i++) {
		if (!shows(view, i))
			continue;
		column_cell(i, process, context, &cell);
		grid_text(view->grid, pen, i, cell.tone, cell.text);
	}
}

static void draw_row(struct view *view, size_t item, struct pen *pen)
{
	struct column_view context = { view->app->table, &view->app->settings };
	const struct process *process = table_find(context.table, id(view, item));

	if (process)
		draw_process(view, &context, process, pen);
}

/* Details cost reads of /proc, so they are asked for only where they would show. */
static void want_details(struct table_screen *screen, size_t described)
{
	struct view *view = &screen->view;
	bool shown = shows(view, COLUMN_USER) || shows(view, COLUMN_UNIT) ||
		     shows(view, COLUMN_RUNTIME) || shows(view, COLUMN_COMMAND_LINE);
	bool sorted = screen->grid.sort != COLUMN_COMMAND && column_get(screen->grid.sort)->string;
	bool of_all = shown && (sorted || *view->filter || search_is_asking(view->app));
	size_t end = MIN(view->top + view->height, view->rows.count);
	struct source *source = view->app->source;
	id_vec ids = { 0 };

	for (size_t row = view->top; shown && !of_all && row < end; row++)
		vec_push(&ids, id(view, view->rows.at[row]));
	if (!ids.count && !of_all)
		vec_push(&ids, id(view, described));
	if (source->ops->want_details &&
	    (ids.count != screen->wanted.count || of_all != screen->wants_all ||
	     (ids.count && memcmp(ids.at, screen->wanted.at, ids.count * sizeof(*ids.at)) != 0)))
		source->ops->want_details(source, ids.at, ids.count);
	screen->wants_all = of_all;
	vec_free(&screen->wanted);
	screen->wanted = ids;
}

/* A finding ends with the guilty line, so it gets a second line rather than an ellipsis. */
static void describe(const struct process *process, struct pen lines[2])
{
	struct pen *pen = &lines[1];

	if (process->findings.count) {
		unsigned int style = words_finding_style(process->findings.at);
		struct words text = words_format("%s: %s", process->comm,
						 words_finding(process->findings.at).text);
		bool fits = pen_measure(text.text) <= pen_room(pen);

		pen_text(pen, style, fits ? text.text : pen_words(&lines[0], style, text.text));
		return;
	}
	pen_format(pen, STYLE_PLAIN, "%s:", process->comm);
	pen_part(pen, STYLE_WARNING, process->alive ? NULL : _("ended"));
	pen_part(pen, STYLE_WARNING, process_unreadable_reason(process->unreadable));
	pen_part(pen, STYLE_PLAIN, process->unit);
	pen_part(pen, STYLE_PLAIN, process->runtime);
	pen_part(pen, STYLE_DIM, process->command_line);
}

static void draw_summary(struct view *view, size_t item, struct pen *lines)
{
	const struct process *process = table_find(view->app->table, id(view, item));

	if (process)
		describe(process, lines);
	want_details((struct table_screen *)view, item);
}

static const char *when_empty(struct view *view UNUSED)
{
	return _("No process is in scope now.");
}

static void notes(struct view *view, note_vec *list)
{
	words_note_session(view->app, view->app->table, list);
}

static bool act(struct view *view, struct request request)
{
	size_t item = view_selected(view);

	if (item == VIEW_NO_ITEM ||
	    (request.action != ACTION_OPEN && request.action != ACTION_RECORD))
		return false;
	view_select(view, item);
	if (request.action == ACTION_OPEN)
		process_screen_open(view->app, id(view, item));
	else
		recording_ask(view, id(view, item));
	return true;
}

static void hints(struct view *view, hint_vec *bar)
{
	hints_add(bar, ACTION_OPEN, _("open"));
	hints_add(bar, ACTION_SORT, _("sort"));
	hints_add(bar, ACTION_SEARCH, _("search"));
	hints_add(bar, ACTION_EVENTS, _("events"));
	hints_add(bar, ACTION_RECORD, _("record"));
	hints_add(bar, ACTION_PROFILES, _("profiles"));
	hints_add(bar, ACTION_FILTER, _("filter"));
	if (!view->app->frozen)
		hints_add(bar, ACTION_FREEZE, _("freeze"));
	hints_add(bar, ACTION_LATENCY, _("latency probes"));
	hints_finish(bar, view->app);
}

static void close_screen(struct view *view)
{
	struct table_screen *screen = (struct table_screen *)view;

	vec_free(&screen->ids);
	vec_free(&screen->sorted);
	hash_free(&screen->found, NULL);
	vec_free(&screen->wanted);
}

static const struct view_ops ops = {
	.summary_lines = 2,
	.update = update,
	.arrange = arrange,
	.id = id,
	.begin_matching = begin_matching,
	.matches = matches,
	.act = act,
	.close = close_screen,
	.draw_header = draw_header,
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
