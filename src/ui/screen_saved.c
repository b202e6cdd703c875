/* A saved profile, or the change between two, on the tabs that it has data for. */
#include "model/title.h"
#include "ui/layout.h"
#include "ui/screens.h"
#include "ui/tabs.h"
#include "ui/words.h"
#include "util/i18n.h"
#include "util/units.h"

struct saved_screen {
	struct tabs tabs;
	char *title;
};

static void draw_profile(const struct profile *profile, struct pen *pen)
{
	struct words pace = words_format(_("every %s"), units_duration(profile->interval_ns).text);

	if (profile->value)
		pen_right(pen, STYLE_PLAIN,
			  words_format("%s (%s)", profile->value, profile->unit ?: "-").text);
	else
		pen_right(pen, STYLE_PLAIN, words_samples(profile->total).text);
	pen_part(pen, STYLE_PLAIN, profile->host);
	if (profile->collected_ns)
		pen_part(pen, STYLE_PLAIN, words_time(TIME_AND_DATE, profile->collected_ns).text);
	if (profile->duration_ns)
		pen_part(pen, STYLE_PLAIN, units_duration(profile->duration_ns).text);
	if (profile->interval_ns)
		pen_part(pen, STYLE_PLAIN, pace.text);
}

static void draw_side(const char *label, const struct profile *profile, struct pen pen)
{
	pen_text(&pen, STYLE_BOLD, label);
	draw_profile(profile, &pen);
	pen_part(&pen, STYLE_DIM, profile->command);
}

static void draw_header(struct view *view, struct layout *layout)
{
	struct saved_screen *screen = (struct saved_screen *)view;
	const struct samples *samples = screen->tabs.subject.samples;
	struct pen pen = layout_line(layout);

	pen_text(&pen, STYLE_BOLD, screen->title);
	if (samples->baseline) {
		draw_side(_("OLD"), samples->baseline, layout_line(layout));
		draw_side(_("NEW"), samples->profile, layout_line(layout));
		return;
	}
	pen_part(&pen, STYLE_BOLD, title_of_command(samples->profile->command).text);
	pen_part(&pen, STYLE_DIM, samples->profile->command);
	pen = layout_line(layout);
	draw_profile(samples->profile, &pen);
	if (samples->profile->findings.count) {
		const struct profile_finding *first = samples->profile->findings.at;

		words_draw_finding(layout, first->process, first->pid, &first->finding);
	}
	if (screen->tabs.tab != TAB_TREE || samples->profile->has_time ||
	    samples->profile->findings.count)
		tabs_draw(&screen->tabs, layout_line(layout));
}

/* The first two concern the live session, and here would seem to concern the profile. */
static bool act(struct view *view, struct request request)
{
	return request.action == ACTION_RESET || request.action == ACTION_FREEZE ||
	       tabs_act(view, request);
}

static void hints(struct view *view, hint_vec *bar)
{
	hints_finish(bar, view->app);
}

static void close_screen(struct view *view)
{
	tabs_close(view);
	free(((struct saved_screen *)view)->title);
}

void saved_screen_open(struct app *app, struct samples *samples, const char *title)
{
	static const struct view_ops ops = {
		.act = act, .close = close_screen, .draw_header = draw_header, .hints = hints
	};
	struct saved_screen *screen = view_new(app, &ops, sizeof(*screen));

	screen->tabs.subject.samples = samples;
	screen->title = xstrdup(title ? title : "");
	tabs_open(&screen->tabs);
	app_push(&screen->tabs.view);
}
