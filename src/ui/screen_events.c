/* The events of `threadtop snoop`, with scrollback. It follows the newest until the user moves. */
#include <string.h>

#include "format/snoop.h"
#include "ui/grid.h"
#include "ui/layout.h"
#include "ui/screens.h"
#include "ui/words.h"
#include "util/clock.h"
#include "util/i18n.h"
#include "util/units.h"

enum {
	EVENTS_KEPT = 10000,
	BATCH = 256,
	BATCHES_AT_ONCE = 256,
	FRAME_MS = 100,
};

enum {
	EVENT_TIME,
	EVENT_PID,
	EVENT_TID,
	EVENT_CREATOR,
	EVENT_COMMAND,
	EVENT_START,
	EVENT_LATENCY,
	EVENT_STACK,
	EVENT_PLACE,
	EVENT_COLUMNS,
};

static const struct grid_column columns[EVENT_COLUMNS] = {
	{ N_("TIME"), .width = 15, .priority = 3, .left = true },
	{ N_("PID"), .width = 7, .priority = 1 },
	{ N_("TID"), N_("thread id"), .width = 7, .priority = 5 },
	{ N_("CREATOR"), .width = 7, .priority = 7 },
	{ N_("COMMAND"), N_("the command's name"), .width = 15, .priority = 2, .left = true },
	{ N_("START FUNCTION"), .width = 24, .stretch = 3, .left = true },
	{ N_("LATENCY"), N_("the time that it took to create, or the error"), .width = 7 },
	{ N_("STACK"), N_("size of each thread's stack"), .width = 5, .priority = 6 },
	{ N_("FILE:LINE"), .width = 20, .priority = 4, .stretch = 1, .left = true },
};

struct backlog {
	VEC(struct spawn_event) events;
	uint64_t first; /* how many came before them */
};

struct events_screen {
	struct view view;
	struct grid grid;
	pid_t pid;
	struct backlog incoming, shown;
	uint64_t count, lost; /* of all that have come */
	uint64_t shown_count, shown_lost;
};

static void trim(struct backlog *backlog)
{
	size_t excess = backlog->events.count - MIN(backlog->events.count, EVENTS_KEPT);

	if (!excess)
		return;
	memmove(backlog->events.at, backlog->events.at + excess,
		EVENTS_KEPT * sizeof(*backlog->events.at));
	backlog->events.count = EVENTS_KEPT;
	backlog->first += excess;
}

/* Returns whether more may be waiting. */
static bool receive(struct events_screen *screen)
{
	struct backlog *incoming = &screen->incoming;

	if (incoming->events.count >= 2 * EVENTS_KEPT)
		trim(incoming);
	vec_reserve(&incoming->events, incoming->events.count + BATCH);

	struct spawn_event *batch = incoming->events.at + incoming->events.count;
	struct source *source = screen->view.app->source;
	size_t count = source->ops->take_events(source, batch, BATCH);

	for (size_t i = 0; i < count; i++) {
		if (screen->pid && batch[i].pid != screen->pid && !batch[i].lost)
			continue;
		screen->count += !batch[i].lost;
		screen->lost += batch[i].lost;
		incoming->events.at[incoming->events.count++] = batch[i];
	}
	return count == BATCH;
}

static void update(struct view *view, unsigned int news UNUSED)
{
	struct events_screen *screen = (struct events_screen *)view;

	for (int round = 0; round < BATCHES_AT_ONCE && receive(screen); round++)
		continue;
	if (screen->incoming.events.count && !view->app->frozen) {
		view->stale = true;
		app_wake_in(view->app, FRAME_MS * NS_PER_MS);
	}
}

static void show_incoming(struct events_screen *screen)
{
	struct backlog *shown = &screen->shown, *incoming = &screen->incoming;

	/* What is shown never has a gap. */
	if (incoming->first != shown->first + shown->events.count) {
		shown->first = incoming->first;
		shown->events.count = 0;
	}
	vec_each(event, &incoming->events)
		vec_push(&shown->events, *event);
	incoming->first += incoming->events.count;
	incoming->events.count = 0;
	trim(shown);
	screen->shown_count = screen->count;
	screen->shown_lost = screen->lost;
}

/* In a flood the scrollback would run out from under a reader, so it waits for one who is in it. */
static size_t arrange(struct view *view)
{
	struct events_screen *screen = (struct events_screen *)view;
	bool overflows = screen->shown.events.count + screen->incoming.events.count > EVENTS_KEPT;

	grid_layout(&screen->grid, view->width);
	if (!view->app->frozen && !(view->moved && overflows))
		show_incoming(screen);
	return screen->shown.events.count;
}

static const struct spawn_event *event_of(struct view *view, size_t item)
{
	return &((struct events_screen *)view)->shown.events.at[item];
}

static uint64_t id(struct view *view, size_t item)
{
	return ((struct events_screen *)view)->shown.first + item + 1;
}

static bool matches(struct view *view, size_t item, const char *text)
{
	struct snoop_style style = { .wall_clock = true,
				     .wide = view->grid->places[EVENT_PLACE].width };
	struct snoop_line line;

	snoop_text(&style, event_of(view, item), &line);
	return view_text_matches(line.text, text);
}

static void draw_header(struct view *view, struct layout *layout)
{
	struct events_screen *screen = (struct events_screen *)view;
	struct pen pen = layout_line(layout);

	if (screen->pid)
		pen_format(&pen, STYLE_BOLD, _("Events of %d"), screen->pid);
	else
		pen_text(&pen, STYLE_BOLD, _("Events"));
	pen_part(&pen, STYLE_PLAIN,
		 words_format(P_("%s creation", "%s creations", screen->shown_count),
			      units_grouped(screen->shown_count).text)
			 .text);
	if (screen->shown_lost)
		pen_part(&pen, STYLE_BAD,
			 words_format(_("%s lost"), units_grouped(screen->shown_lost).text).text);
	if (screen->shown.first)
		pen_right(&pen, STYLE_DIM,
			  words_format(_("the last %s are kept"), units_grouped(EVENTS_KEPT).text)
				  .text);
}

static void draw_id(const struct grid *grid, const struct pen *pen, int column, pid_t id)
{
	grid_text(grid, pen, column, STYLE_PLAIN, id ? words_format("%d", id).text : "-");
}

static void draw_row(struct view *view, size_t item, struct pen *pen)
{
	const struct spawn_event *event = event_of(view, item);
	const struct grid *grid = view->grid;
	uint64_t wall_ns = table_wall_time(view->app->table, event->time_ns);

	if (event->lost) {
		pen_format(pen, STYLE_WARNING, _("%s lost"), units_grouped(event->lost).text);
		return;
	}
	if (event->error) {
		pen->base |= STYLE_BAD;
		pen_fill(*pen);
		grid_text(grid, pen, EVENT_LATENCY, STYLE_BOLD, finding_error_name(event->error));
	} else {
		grid_text(grid, pen, EVENT_LATENCY,
			  column_latency_tone(event->latency_ns, &view->app->settings),
			  units_duration(event->latency_ns).text);
	}
	grid_format(grid, pen, EVENT_TIME, STYLE_PLAIN, "%s.%06d",
		    words_time(TIME_OF_DAY, wall_ns).text, (int)(wall_ns % NS_PER_S / NS_PER_US));
	draw_id(grid, pen, EVENT_PID, event->pid);
	draw_id(grid, pen, EVENT_TID, event->tid);
	draw_id(grid, pen, EVENT_CREATOR, event->parent_tid);
	grid_text(grid, pen, EVENT_COMMAND, STYLE_PLAIN, event->comm);
	grid_text(grid, pen, EVENT_START, STYLE_PLAIN,
		  event->origin.start ? event->origin.start->name : snoop_address(event).text);
	grid_text(grid, pen, EVENT_STACK, STYLE_PLAIN, units_bytes(event->stack_size).text);
	grid_text(grid, pen, EVENT_PLACE, STYLE_PLAIN, snoop_place(event->origin.caller).text);
}

static void draw_summary(struct view *view, size_t item, struct pen *lines)
{
	const struct spawn_event *event = event_of(view, item);

	if (event->lost)
		return;
	if (event->error)
		pen_text(lines, STYLE_BAD, strerror(event->error));
	else
		pen_format(lines, STYLE_BOLD, _("thread %d"), event->tid);
	pen_part(lines, STYLE_PLAIN,
		 words_format(_("created by %d in %s"), event->parent_tid,
			      words_frame(event->origin.caller).text)
			 .text);
	pen_part(lines, STYLE_PLAIN,
		 words_format(_("stack %s"), units_bytes(event->stack_size).text).text);
}

static const char *when_empty(struct view *view UNUSED)
{
	return _("Waiting for a thread to be created...");
}

static bool act(struct view *view, struct request request)
{
	size_t item = view_selected(view);

	if (request.action != ACTION_OPEN || item == VIEW_NO_ITEM || event_of(view, item)->lost)
		return false;
	process_screen_open(view->app,
			    (struct focus){ .process_id = event_of(view, item)->process_id });
	return true;
}

static void hints(struct view *view, hint_vec *bar)
{
	if (view->moved)
		hints_add(bar, ACTION_LAST, _("follow"));
	if (!view->app->frozen)
		hints_add(bar, ACTION_FREEZE, _("freeze"));
	hints_add(bar, ACTION_FILTER, _("filter"));
	hints_add(bar, ACTION_SEARCH, _("search"));
	hints_add(bar, ACTION_OPEN, _("open the process"));
	hints_finish(bar, view->app);
}

static void close_screen(struct view *view)
{
	struct events_screen *screen = (struct events_screen *)view;

	view->app->source->ops->want_events(view->app->source, false);
	vec_free(&screen->incoming.events);
	vec_free(&screen->shown.events);
}

static const struct view_ops ops = {
	.from_end = true,
	.summary_lines = 1,
	.update = update,
	.arrange = arrange,
	.id = id,
	.matches = matches,
	.act = act,
	.close = close_screen,
	.draw_header = draw_header,
	.draw_row = draw_row,
	.draw_summary = draw_summary,
	.when_empty = when_empty,
	.hints = hints,
};

void events_screen_open(struct app *app, pid_t pid)
{
	if (!app->source->ops->want_events || !app->source->ops->take_events) {
		live_refuse(app);
		return;
	}
	if (app->table->past) {
		app_warn(app, _("Events are not kept. Esc returns to the present."));
		return;
	}
	if (app->table->without_bpf) {
		app_warn(app, _("Events need BPF; threadtop check says how to get it."));
		return;
	}
	if (app_return_to(app, &ops))
		return;

	struct events_screen *screen = view_new(app, &ops, sizeof(*screen));

	screen->pid = pid;
	screen->grid = (struct grid){ columns, EVENT_COLUMNS, .sort = -1 };
	screen->view.grid = &screen->grid;
	app->source->ops->want_events(app->source, true);
	app_push(&screen->view);
}
