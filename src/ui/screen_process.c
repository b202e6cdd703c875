/* One process or service: a header, and tabs beneath it. It is sampled for as long as it is open.
 */
#include "model/title.h"
#include "ui/layout.h"
#include "ui/screens.h"
#include "ui/tabs.h"
#include "ui/words.h"
#include "util/i18n.h"
#include "util/intern.h"

static struct subject *subject_of(struct view *view)
{
	return &((struct tabs *)view)->subject;
}

static void stop_sampling(struct source *source)
{
	struct error ignored;

	if (source->ops->sample)
		source->ops->sample(source, NULL, &ignored);
}

/* Returns why it could not, or NULL. */
static const char *start_sampling(struct app *app, const struct subject *subject)
{
	struct source *source = app->source;
	struct error err;

	if (!source->ops->sample)
		return _("No samples were kept.");
	if (!subject->process->alive && !app->table->past) {
		stop_sampling(source);
		return _("The process has ended, so there is nothing to sample. The other tabs "
			 "show what it did.");
	}
	if (!live_may_sample(app, &err) || !source->ops->sample(source, &subject->focus, &err))
		return intern(err.text);
	return NULL;
}

static void update(struct view *view, unsigned int news)
{
	struct subject *subject = subject_of(view);

	if (view->app->frozen || !(news & APP_NEWS_ALL))
		return;
	subject_take_row(subject, view->app->table);
	if (news & APP_NEWS_SOUGHT && subject->unsampled)
		subject->unsampled = start_sampling(view->app, subject);
	subject_take_samples(subject, view->app->source, news & APP_NEWS_SOUGHT);
	if (!subject->unsampled && !subject->table->past && !subject->process->alive &&
	    !subject->samples->profile->total)
		subject->unsampled = _("The process ended before it could be sampled.");
	tabs_make_stale((struct tabs *)view);
}

static void draw_figures(const struct subject *subject, struct pen *pen)
{
	const struct process *process = subject->process;
	struct words rate = words_rate(subject->table->refreshes ? process->spawn_rate : -1);
	struct words spawns = words_format(
		subject->table->sight == SIGHT_PROC ? _("net growth %s/s") : _("%s spawns/s"),
		rate.text);
	struct words sampling = words_format(
		_("sampling %s"), words_elapsed(subject->samples->profile->duration_ns).text);
	struct words figures =
		words_format("%s  %s", words_threads(process->threads).text, spawns.text);

	if (subject->table->past ||
	    !pen_right(pen, STYLE_PLAIN,
		       words_format("%s  %s", figures.text,
				    subject->unsampled ? _("not sampled") : sampling.text)
			       .text))
		pen_right(pen, STYLE_PLAIN, figures.text);
}

static void draw_title(const struct subject *subject, struct pen pen)
{
	const struct process *process = subject->process;

	pen_format(&pen, STYLE_BOLD, "%d %s%s", process->pid, process->comm,
		   words_times(subject->members.count).text);
	if (process->alive)
		draw_figures(subject, &pen);
	else
		pen_part(&pen, STYLE_WARNING | STYLE_REVERSE,
			 subject->table->past ? _("not running") : _("ended"));
	pen_part(&pen, STYLE_BOLD, title_of_process(process).text);
	pen_part(&pen, STYLE_PLAIN, process->unit);
	pen_part(&pen, STYLE_PLAIN, process->runtime);
}

static void draw_header(struct view *view, struct layout *layout)
{
	const struct process *process = subject_of(view)->process;

	rewind_draw_banner(view->app, layout);
	draw_title(subject_of(view), layout_line(layout));
	if (process->findings.count) {
		words_draw_finding(layout, NULL, 0, process->findings.at);
	} else {
		struct pen pen = layout_line(layout);

		pen_part(&pen, STYLE_DIM, process->command_line);
	}
	tabs_draw((struct tabs *)view, layout_line(layout));
}

static void notes(struct view *view, note_vec *list)
{
	const struct subject *subject = subject_of(view);

	words_note_session(view->app, subject->table, list);
	words_note_process(subject->table, subject->process, list);
}

static bool act(struct view *view, struct request request)
{
	const struct subject *subject = subject_of(view);
	struct focus focus = subject->focus;

	switch (request.action) {
	case ACTION_EVENTS:
		events_screen_open(view->app, focus.service ? 0 : subject->process->pid);
		return true;
	case ACTION_RECORD:
		if (subject->members.count)
			focus.process_id = subject->members.at[0]->id;
		recording_ask(view, focus);
		return true;
	default:
		return tabs_act(view, request);
	}
}

static void hints(struct view *view, hint_vec *bar)
{
	const struct source_ops *source = view->app->source->ops;

	hints_add(bar, ACTION_NEXT_TAB, _("next tab"));
	if (source->record)
		hints_add(bar, ACTION_RECORD, _("record"));
	rewind_hints(view->app, bar);
	if (source->want_events)
		hints_add(bar, ACTION_EVENTS, _("events"));
	hints_finish(bar, view->app);
}

static void close_screen(struct view *view)
{
	tabs_close(view);
	/* Unless another process has been opened in its place. */
	if (view->app->views.count < 2)
		stop_sampling(view->app->source);
}

static const struct view_ops ops = {
	.rewinds = true,
	.update = update,
	.act = act,
	.close = close_screen,
	.draw_header = draw_header,
	.notes = notes,
	.hints = hints,
};

/* The one that has the answer. An ended process has no tree, but its sites are still there. */
static enum tab first_tab(const struct subject *subject)
{
	const struct process *process = subject->process;

	if (subject->unsampled && process->sites.count)
		return TAB_SPAWNS;
	if (!process->alive || !process->findings.count)
		return TAB_TREE;
	switch (process->findings.at->id) {
	case FINDING_DEADLOCK:
	case FINDING_ORPHANED:
	case FINDING_CONVOY:
	case FINDING_STUCK:
		return TAB_THREADS;
	default:
		return TAB_TREE;
	}
}

void process_screen_open(struct app *app, struct focus focus)
{
	if (!table_find(app->table, focus.process_id)) {
		app_warn(app, _("That process is no longer in the table."));
		return;
	}
	if (app->views.count > 1)
		app_close(app->views.at[1]);
	app->frozen = false;

	struct tabs *screen = view_new(app, &ops, sizeof(*screen));
	struct subject *subject = &screen->subject;

	subject->focus = focus;
	subject_take_row(subject, app->table);
	subject->samples = samples_own(profile_new(), NULL);
	subject->unsampled = start_sampling(app, subject);
	if (app->source->ops->want_details)
		app->source->ops->want_details(app->source, &focus.process_id, 1);
	tabs_open(screen);
	tabs_show(screen, first_tab(subject));
	app_push(&screen->view);
	app_update(app, APP_NEWS_ALL);
}

void process_screen_open_pid(struct app *app, pid_t pid)
{
	const struct process *process = table_find_pid(app->table, pid);

	process_screen_open(app, (struct focus){ .process_id = process ? process->id : 0 });
}
