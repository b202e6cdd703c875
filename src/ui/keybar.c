#include "ui/keybar.h"

#include "ui/app.h"
#include "ui/input.h"
#include "ui/words.h"
#include "util/i18n.h"

enum {
	GAP = 2,
	LEADING_HINTS = 6,
};

/* The order in which hints get room. */
enum rank {
	RANK_EXIT,
	RANK_LEADING,
	RANK_OBVIOUS,
	RANK_HELP,
	RANK_REST,
	RANK_COUNT
};

static struct input_name key_of(const struct app *app, const struct hint *hint)
{
	return input_name(hint->key, app->settings.ascii);
}

static int width_of(const struct app *app, const struct hint *hint)
{
	return pen_measure(key_of(app, hint).text) + 1 + pen_measure(hint->label);
}

/* The first screen always says how to get help. */
static enum rank rank_of(const struct app *app, const hint_vec *hints, size_t i)
{
	if (i + 1 == hints->count)
		return RANK_EXIT;
	if (hints->at[i].action == ACTION_HELP)
		return app->views.count == 1 ? RANK_EXIT : RANK_HELP;
	if (hints->at[i].key == INPUT_LEFT)
		return RANK_OBVIOUS;
	return i < LEADING_HINTS ? RANK_LEADING : RANK_REST;
}

static void draw_hint(struct app *app, const struct hint *hint, struct pen *bar)
{
	struct pen pen = pen_split(bar, width_of(app, hint));

	app_add_hotspot(app, &pen, action_of_key(hint->key));
	pen_text(&pen, STYLE_BOLD | STYLE_ACCENT, key_of(app, hint).text);
	pen_format(&pen, STYLE_PLAIN, " %s", hint->label);
	pen_split(bar, GAP);
}

static void draw_hints(struct app *app, const hint_vec *hints, struct pen *bar)
{
	bool *fits = xcalloc(hints->count + 1, sizeof(*fits));
	int room = pen_room(bar) + GAP;

	for (enum rank rank = 0; rank < RANK_COUNT; rank++) {
		for (size_t i = 0; i < hints->count; i++) {
			int width = width_of(app, &hints->at[i]) + GAP;

			if (rank_of(app, hints, i) == rank && width <= room) {
				fits[i] = true;
				room -= width;
			}
		}
	}
	for (size_t i = 0; i < hints->count; i++)
		if (fits[i])
			draw_hint(app, &hints->at[i], bar);
	free(fits);
}

static void draw_badge(struct pen *bar, const char *text)
{
	pen_format(bar, STYLE_WARNING | STYLE_REVERSE, " %s ", text);
	pen_blank(bar, 1);
}

/* What narrows the view comes first: forgotten, it would pass for the whole truth. */
void keybar_draw(struct app *app, struct pen *bar)
{
	struct view *top = app_top(app), *view = view_active(top);
	hint_vec hints = { 0 };

	if (app_overdue_ns(app))
		draw_badge(bar, _("STALE"));
	if (app->frozen)
		draw_badge(bar, _("FROZEN"));
	if (app->frozen && !top->title)
		hints_add(&hints, ACTION_FREEZE, _("resume"));
	if (*view->filter)
		draw_badge(bar, words_format(_("filter: %s"), view->filter).text);
	if (view->outline && view->outline->top)
		draw_badge(bar, _("zoomed"));
	if (view != top && view->ops->hints)
		view->ops->hints(view, &hints);
	top->ops->hints(top, &hints);
	draw_hints(app, &hints, bar);
	vec_free(&hints);
}
