#include "ui/app.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "ui/dispatch.h"
#include "ui/layout.h"
#include "ui/signals.h"
#include "ui/terminal.h"
#include "util/clock.h"
#include "util/i18n.h"
#include "util/units.h"

enum {
	NEWS_PAUSE_MS = 100, /* between frames that no key has asked for */
	/* Once, a signal has flushed the input; again and again, the terminal has gone. */
	EMPTY_READS_MOST = 100,
	MESSAGE_BRIEF_MS = 3000,
	OVERDUE_GRACE_MS = 2000,
	SAVE_GRACE_S = 10,
	KEYS_AT_ONCE = 64, /* before a frame is drawn all the same */
};

enum {
	WATCH_INPUT,
	WATCH_OUTPUT,
	WATCH_SOURCE,
	WATCH_WORKER,
	WATCH_COUNT
};

/* What the loop carries from one turn to the next. */
struct pace {
	uint64_t drawn_ns;
	int empty_reads;
	bool keys_left; /* curses may hold some, of which poll() knows nothing */
};

bool app_open(struct app *app, struct source *source, const struct settings *settings,
	      struct error *err)
{
	*app = (struct app){ .settings = *settings, .source = source, .dirty = true };
	/* First, or curses would install handlers of its own. */
	signals_catch(terminal_rescue, terminal_abandon);
	if (!terminal_open(settings->mouse, err)) {
		signals_release();
		return false;
	}
	app->settings.ascii |= ui_needs_ascii();
	app->settings.color = pen_setup(settings->color, app->settings.ascii);
	units_use_ascii(app->settings.ascii);
	input_open();
	app->worker = worker_new();
	app->on_screen = true;
	app->table = source ? source_snapshot(source) : NULL;
	app->refreshed_ns = clock_now();
	return true;
}

void app_push(struct view *view)
{
	struct app *app = view->app;

	app->prompt.owner = NULL;
	app->dirty = true;
	app->hotspots.count = 0;
	vec_push(&app->views, view);
}

static void close_from(struct app *app, size_t first)
{
	while (app->views.count > first) {
		struct view *view = app->views.at[--app->views.count];

		if (app->prompt.owner == view_active(view) || app->prompt.owner == view)
			app->prompt.owner = NULL;
		vec_push(&app->closed, view);
	}
	app->dirty = true;
	app->hotspots.count = 0;
}

void app_close(struct view *view)
{
	for (size_t i = 0; i < view->app->views.count; i++)
		if (view->app->views.at[i] == view)
			close_from(view->app, i);
}

static void free_closed(struct app *app)
{
	for (size_t i = 0; i < app->closed.count; i++)
		view_free(app->closed.at[i]);
	app->closed.count = 0;
}

struct view *app_top(const struct app *app)
{
	return app->views.at[app->views.count - 1];
}

struct view *app_screen(const struct app *app)
{
	for (size_t i = app->views.count; i--;)
		if (!app->views.at[i]->title)
			return app->views.at[i];
	return NULL;
}

bool app_return_to(struct app *app, const struct view_ops *ops)
{
	for (size_t i = 0; i < app->views.count; i++) {
		if (app->views.at[i]->ops == ops) {
			close_from(app, i + 1);
			return true;
		}
	}
	return false;
}

void app_update(struct app *app, unsigned int news)
{
	if (app->source && !app->frozen && news & (APP_NEWS_ALL | SOURCE_ENDED)) {
		table_release(app->table);
		app->table = source_snapshot(app->source);
	}
	for (size_t i = 0; i < app->views.count; i++)
		if (app->views.at[i]->ops->update)
			app->views.at[i]->ops->update(app->views.at[i], news);
}

/* When the next refresh counts as late; 0 where none is awaited. */
static uint64_t overdue_at(const struct app *app)
{
	if (!app->source || app->frozen || app->table->past || app->table->ended ||
	    source_fd(app->source) < 0)
		return 0;
	return app->refreshed_ns + app->settings.refresh_ns + OVERDUE_GRACE_MS * NS_PER_MS;
}

uint64_t app_overdue_ns(const struct app *app)
{
	uint64_t at = overdue_at(app), now = clock_now();

	return at && now >= at ? now - app->refreshed_ns : 0;
}

void app_clear_message(struct app *app)
{
	free(app->message.text);
	app->message.text = NULL;
	app->message_until_ns = 0;
}

static void PRINTF_LIKE(3, 0)
	set_message(struct app *app, unsigned int style, const char *format, va_list args)
{
	char text[2048];

	vsnprintf(text, sizeof(text), format, args);
	if (!app->on_screen) {
		error_warn("%s", text);
		return;
	}
	app_clear_message(app);
	app->message = (struct note){ .style = style, .text = xstrdup(text) };
	app->dirty = true;
}

void app_say(struct app *app, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	set_message(app, STYLE_ACCENT | STYLE_BOLD, format, args);
	va_end(args);
}

void app_say_briefly(struct app *app, const char *text)
{
	app_say(app, "%s", text);
	app->message_until_ns = clock_now() + MESSAGE_BRIEF_MS * NS_PER_MS;
}

void app_say_saved(struct app *app, const char *path)
{
	if (app->on_screen)
		vec_push(&app->saved_paths, xstrdup(path));
	app_say(app, _("Saved as %s"), path);
}

void app_warn(struct app *app, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	set_message(app, STYLE_BAD | STYLE_BOLD, format, args);
	va_end(args);
}

void app_add_hotspot(struct app *app, const struct pen *pen, struct request request)
{
	vec_push(&app->hotspots, (struct hotspot){ pen->y, pen->x, pen->end, request });
}

void app_wake_in(struct app *app, uint64_t ns)
{
	uint64_t when = clock_now() + ns;

	if (!app->wake_ns || when < app->wake_ns)
		app->wake_ns = when;
}

static bool is_running(const struct app *app)
{
	return !app->quitting && app->views.count;
}

static void take_signals(struct app *app, unsigned int signals)
{
	if (signals & SIGNAL_QUIT)
		app->quitting = app->signalled = true;
	else if (signals & SIGNAL_SUSPEND)
		app->quitting |= !terminal_suspend();
	else if (signals)
		terminal_reset();
	app->dirty |= signals != 0;
}

static void take_news(struct app *app, const struct pace *pace)
{
	unsigned int news = source_dispatch(app->source);
	uint64_t due = pace->drawn_ns + NEWS_PAUSE_MS * NS_PER_MS, now = clock_now();

	if (!news)
		return;
	if (news & SOURCE_REFRESHED)
		app->refreshed_ns = now;
	app_update(app, news);
	/* Only the events screen cares for events, and it asks for its own frames. */
	if (!app->frozen && news != SOURCE_EVENTS)
		app_wake_in(app, news & SOURCE_REFRESHED || due < now ? 0 : due - now);
}

static void take_keys(struct app *app, struct pace *pace, short events)
{
	struct input input;
	int count = 0;

	while (count < KEYS_AT_ONCE && is_running(app) && input_read(&input)) {
		dispatch_input(app, &input);
		free_closed(app);
		count++;
	}
	pace->keys_left = count == KEYS_AT_ONCE;
	pace->empty_reads = count ? 0 : pace->empty_reads + 1;
	if (events & (POLLHUP | POLLERR | POLLNVAL) || pace->empty_reads > EMPTY_READS_MOST)
		app->quitting = true;
}

/* A frame waits until the terminal takes output, so that a stalled one holds up nothing else. */
static void turn(struct app *app, struct pace *pace)
{
	struct pollfd watched[WATCH_COUNT] = {
		[WATCH_INPUT] = { .fd = terminal_input_fd(), .events = POLLIN },
		[WATCH_OUTPUT] = { .fd = app->dirty ? STDOUT_FILENO : -1, .events = POLLOUT },
		[WATCH_SOURCE] = { .fd = app->source ? source_fd(app->source) : -1,
				   .events = POLLIN },
		[WATCH_WORKER] = { .fd = worker_fd(app->worker), .events = POLLIN },
	};
	uint64_t deadline = pace->keys_left ? clock_now() : app->wake_ns;

	take_signals(app, signals_wait(watched, WATCH_COUNT, deadline));
	if (app->source && watched[WATCH_SOURCE].revents)
		take_news(app, pace);
	if (watched[WATCH_WORKER].revents)
		worker_collect(app->worker);
	free_closed(app);
	if (is_running(app) && (watched[WATCH_INPUT].revents || pace->keys_left))
		take_keys(app, pace, watched[WATCH_INPUT].revents);
	if (app->wake_ns && app->wake_ns <= clock_now()) {
		app->wake_ns = 0;
		app->dirty = true;
	}
	if (is_running(app) && app->dirty && watched[WATCH_OUTPUT].revents) {
		app->dirty = false;
		pace->drawn_ns = clock_now();
		if (app->message_until_ns && app->message_until_ns <= pace->drawn_ns)
			app_clear_message(app);
		layout_paint(app);
		/* A source that has gone silent asks for no frame, yet the screen must say so. */
		if (overdue_at(app))
			app_wake_in(app, MAX(overdue_at(app), pace->drawn_ns + NS_PER_S) -
						 pace->drawn_ns);
	}
}

/*
 * A profile may be on its way to a disk that has stalled. It gets a while even after a signal, as
 * when the connection drops. Its job uses the source, so giving up cannot return to the caller.
 */
static void finish_jobs(struct app *app)
{
	uint64_t tell_at = clock_now() + NS_PER_S, give_up_at = 0;

	while (worker_is_needed(app->worker)) {
		struct pollfd done = { .fd = worker_fd(app->worker), .events = POLLIN };

		if (app->signalled && !give_up_at)
			give_up_at = clock_now() + SAVE_GRACE_S * NS_PER_S;
		app->signalled |= signals_wait(&done, 1, tell_at ?: give_up_at) & SIGNAL_QUIT;
		if (done.revents) {
			worker_collect(app->worker);
		} else if (give_up_at && clock_now() >= give_up_at) {
			error_warn("%s", _("Gave up on a file that was still being written."));
			_exit(EXIT_FAILURE);
		} else if (tell_at && clock_now() >= tell_at) {
			error_warn("%s", _("Finishing the last work. Ctrl-C gives up on it."));
			tell_at = 0;
		}
	}
	worker_free(app->worker);
}

void app_run(struct app *app)
{
	struct pace pace = { 0 };

	while (is_running(app))
		turn(app, &pace);

	input_close();
	terminal_close();
	app->on_screen = false;
	vec_each(path, &app->saved_paths) {
		app_say_saved(app, *path);
		free(*path);
	}
	vec_free(&app->saved_paths);
	close_from(app, 0);
	free_closed(app);
	finish_jobs(app);
	signals_release();

	table_release(app->table);
	app_clear_message(app);
	vec_free(&app->views);
	vec_free(&app->closed);
	vec_free(&app->hotspots);
}
