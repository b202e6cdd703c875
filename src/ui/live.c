/* The actions that mean the same on every screen of a live session. */
#include "ui/screens.h"
#include "util/i18n.h"

static void set_frozen(struct app *app, bool on)
{
	if (on)
		app_update(app, APP_NEWS_ALL);
	feed_freeze(&app->feed, on);
	app_update(app, APP_NEWS_ALL);
}

static void toggle_latency(struct app *app)
{
	const struct table *table = monitor_lock(app->feed.monitor);
	enum sight sight = table->sight;
	bool planted = table->probes_planted;

	monitor_unlock(app->feed.monitor);
	if (sight == SIGHT_PROC) {
		app_warn(app, _("Latency probes need privilege: run threadtop with sudo."));
		return;
	}
	monitor_set_latency(app->feed.monitor, !planted);
	if (planted)
		app_say_briefly(app, _("Removing the latency probes. Threads are still counted."));
	else
		app_say_briefly(app, _("Planting the latency probes."));
}

static void reset(struct view *owner, const char *answer UNUSED)
{
	monitor_reset(owner->app->feed.monitor);
	set_frozen(owner->app, false);
}

bool live_act(struct app *app, struct request request)
{
	switch (request.action) {
	case ACTION_FREEZE:
		set_frozen(app, !app->feed.frozen);
		return true;
	case ACTION_EVENTS:
		events_screen_open(app, 0);
		return true;
	case ACTION_PROFILES:
		profiles_screen_open(app);
		return true;
	case ACTION_LATENCY:
		toggle_latency(app);
		return true;
	case ACTION_RESET:
		prompt_ask(
			app_top(app),
			&(struct question){ .label = _("Forget all counts, findings and samples?"),
					    .yes_or_no = true,
					    .answered = reset });
		return true;
	default:
		return false;
	}
}

bool live_may_sample(const struct app *app, struct error *err)
{
	const struct settings *settings = &app->settings;

	return settings->profiler_enabled ||
	       error_set(
		       err,
		       _("Stack sampling is off: %s has enabled = false under [thread_profiler]."),
		       settings->profiler_disabled_by ? settings->profiler_disabled_by : "-");
}
