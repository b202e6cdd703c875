/* Moving through time, in a live session's recent past or in stored history. */
#include "model/when.h"
#include "ui/layout.h"
#include "ui/screens.h"
#include "ui/words.h"
#include "util/clock.h"
#include "util/i18n.h"

static void seek(struct app *app, enum seek how, uint64_t wall_ns)
{
	struct error err;

	if (!app->source->ops->seek(app->source, how, wall_ns, &err)) {
		app_warn(app, "%s", err.text);
		return;
	}
	app->frozen = false;
	app->refreshed_ns = clock_now();
	app_update(app, APP_NEWS_ALL | APP_NEWS_SOUGHT);
	if (how == SEEK_LATEST || !app->table->past)
		app->rewound_at = 0;
	else if (!app->rewound_at || app->rewound_at > app->views.count)
		app->rewound_at = app->views.count;
}

static void go_to_time(struct view *owner, const char *answer)
{
	struct error err;
	uint64_t wall_ns;

	if (!*answer)
		return;
	if (when_parse(answer, clock_read(CLOCK_REALTIME), &wall_ns, &err))
		seek(owner->app, SEEK_TIME, wall_ns);
	else
		app_warn(owner->app, "%s", err.text);
}

bool rewind_act(struct app *app, struct request request)
{
	static const enum seek ways[] = { SEEK_BACK, SEEK_FORWARD, SEEK_EARLIER_FINDING,
					  SEEK_LATER_FINDING };

	if (request.action < ACTION_EARLIER || request.action > ACTION_GO_TO_TIME)
		return false;
	if (!app->source->ops->seek)
		app_warn(app, _("No history is kept here."));
	else if (!app_screen(app)->ops->rewinds)
		app_warn(app, _("Only the table and a process's tabs can go back in time."));
	else if (request.action != ACTION_GO_TO_TIME)
		seek(app, ways[request.action - ACTION_EARLIER], 0);
	else
		prompt_ask(app_top(app), &(struct question){ .label = _("Go to (14:02, 10m ago):"),
							     .answered = go_to_time });
	return true;
}

bool rewind_return(struct app *app)
{
	if (app->rewound_at < app->views.count || !app->table->past)
		return false;
	seek(app, SEEK_LATEST, 0);
	return true;
}

void rewind_draw_banner(struct app *app, struct layout *layout)
{
	const struct table *table = app->table;

	if (!table->past)
		return;

	uint64_t now = clock_read(CLOCK_REALTIME);
	struct pen pen = layout_line(layout);

	pen.base = STYLE_WARNING | STYLE_REVERSE;
	pen_fill(pen);
	pen_format(&pen, STYLE_PLAIN, " %s  %s", _("THE PAST"),
		   words_time(TIME_AND_DATE, table->wall_ns).text);
	if (now >= table->wall_ns)
		pen_part(&pen, STYLE_PLAIN,
			 words_format(_("%s ago"), words_elapsed(now - table->wall_ns).text).text);
	if (table->gap_ns)
		pen_part(&pen, STYLE_UNDERLINE,
			 words_format(_("after a gap of %s"), words_elapsed(table->gap_ns).text)
				 .text);
}

void rewind_hints(const struct app *app, hint_vec *hints)
{
	if (!app->source->ops->seek)
		return;
	if (!app->table->past) {
		hints_add(hints, ACTION_EARLIER, _("rewind"));
		return;
	}
	hints_add(hints, ACTION_EARLIER, _("earlier"));
	hints_add(hints, ACTION_LATER, _("later"));
	hints_add(hints, ACTION_EARLIER_FINDING, _("finding"));
	hints_add(hints, ACTION_GO_TO_TIME, _("go to"));
}
