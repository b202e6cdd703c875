/* The actions that mean the same on every screen of a live session. */
#include "ui/screens.h"
#include "util/i18n.h"

static void set_frozen(struct app *app, bool on)
{
	if (on)
		app_update(app, APP_NEWS_ALL);
	app->frozen = on;
	app_update(app, APP_NEWS_ALL);
}

void live_refuse(struct app *app)
{
	app_warn(app, _("That needs the running machine, and this is stored history."));
}

static void toggle_latency(struct app *app)
{
	if (!app->source->ops->set_latency) {
		live_refuse(app);
		return;
	}

	const struct table *table = source_snapshot(app->source);
	bool planted = table->probes_planted, without_bpf = table->without_bpf;

	table_release(table);
	if (without_bpf) {
		app_warn(app, _("Latency probes need BPF; threadtop check says how to get it."));
		return;
	}
	app->source->ops->set_latency(app->source, !planted);
	if (planted)
		app_say_briefly(app, _("Removing the latency probes. Threads are still counted."));
	else
		app_say_briefly(app, _("Planting the latency probes."));
}

static void reset(struct view *owner, const char *answer UNUSED)
{
	owner->app->source->ops->reset(owner->app->source);
	set_frozen(owner->app, false);
}

static void ask_to_reset(struct app *app)
{
	if (!app->source->ops->reset) {
		live_refuse(app);
		return;
	}
	prompt_ask(app_top(app),
		   &(struct question){ .label = _("Forget all counts, findings and samples?"),
				       .yes_or_no = true,
				       .answered = reset });
}

bool live_act(struct app *app, struct request request)
{
	switch (request.action) {
	case ACTION_FREEZE:
		set_frozen(app, !app->frozen);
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
		ask_to_reset(app);
		return true;
	default:
		return rewind_act(app, request);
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
