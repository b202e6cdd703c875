/* One process: a header, and five tabs beneath it. It is sampled for as long as it is open. */
#include "ui/layout.h"
#include "ui/screens.h"
#include "ui/tree_view.h"
#include "ui/words.h"
#include "util/i18n.h"
#include "util/intern.h"
#include "util/units.h"

enum {
	ROOMY_LINES = 8, /* to spare, for a finding to get a second one */
};

struct process_screen {
	struct view view;
	struct subject subject;
	struct view *tabs[TAB_COUNT];
	enum tab tab;
	/* The tree shows only what was chosen on the Threads tab; it had this pattern before. */
	bool narrowed;
	const char *thread_pattern;
};

static void update(struct view *view, unsigned int news)
{
	struct process_screen *screen = (struct process_screen *)view;
	struct subject *subject = &screen->subject;

	if (view->app->frozen || !(news & APP_NEWS_ALL))
		return;
	subject_take_row(subject, view->app->table);
	subject_take_samples(subject, view->app->source);
	if (!subject->unsampled && !subject->process->alive && !subject->samples->profile->total)
		subject->unsampled = _("The process ended before it could be sampled.");
	for (size_t i = 0; i < TAB_COUNT; i++)
		screen->tabs[i]->stale = true;
}

static void draw_title(const struct subject *subject, struct pen pen)
{
	const struct process *process = subject->process;
	struct words rate = words_rate(subject->table->refreshes ? process->spawn_rate : -1);
	struct words spawns = words_format(
		subject->table->sight == SIGHT_PROC ? _("net growth %s/s") : _("%s spawns/s"),
		rate.text);

	pen_format(&pen, STYLE_BOLD, "%d %s", process->pid, process->comm);
	if (!process->alive) {
		pen_part(&pen, STYLE_WARNING | STYLE_REVERSE, _("ended"));
	} else {
		struct words sampling =
			words_format(_("sampling %s"),
				     words_elapsed(subject->samples->profile->duration_ns).text);
		struct words figures =
			words_format("%s  %s", words_threads(process->threads).text, spawns.text);

		if (!pen_right(&pen, STYLE_PLAIN,
			       words_format("%s  %s", figures.text,
					    subject->unsampled ? _("not sampled") : sampling.text)
				       .text))
			pen_right(&pen, STYLE_PLAIN, figures.text);
	}
	pen_part(&pen, STYLE_PLAIN, process->unit);
	pen_part(&pen, STYLE_PLAIN, process->runtime);
}

static void draw_finding(const struct process *process, struct layout *layout)
{
	struct pen pen = layout_line(layout);

	if (!process->findings.count) {
		pen_part(&pen, STYLE_DIM, process->command_line);
		return;
	}

	unsigned int style = words_finding_style(process->findings.at);
	struct words text = words_finding(process->findings.at);

	pen_text(&pen, words_finding_mark_style(process->findings.at), "!");
	pen_blank(&pen, 1);
	if (layout_spare_lines(layout) < ROOMY_LINES) {
		pen_text(&pen, style, text.text);
		return;
	}

	const char *rest = pen_words(&pen, style, text.text);

	if (*rest) {
		pen = layout_line(layout);
		pen_format(&pen, style, "  %s", rest);
	}
}

static struct words tab_label(const struct process_screen *screen, enum tab tab, bool named)
{
	static const char *const names[TAB_COUNT] = { N_("Tree"), N_("Spawns"), N_("Threads"),
						      N_("Latency"), N_("Findings") };
	size_t findings = screen->subject.process->findings.count;
	bool open = tab == screen->tab;
	struct words name = words_format(" %s", _(names[tab]));

	if (tab == TAB_FINDINGS && findings)
		name = words_format("%s (%zu)", name.text, findings);
	return words_format("%c%d%s%c", open ? '[' : ' ', tab + 1, named || open ? name.text : "",
			    open ? ']' : ' ');
}

static void draw_tabs(struct process_screen *screen, struct pen line)
{
	int width = 0;

	for (int i = 0; i < TAB_COUNT; i++)
		width += pen_measure(tab_label(screen, i, true).text);

	bool named = width <= pen_room(&line);

	for (int i = 0; i < TAB_COUNT; i++) {
		struct words label = tab_label(screen, i, named);
		struct pen pen = pen_split(&line, pen_measure(label.text));

		app_add_hotspot(screen->view.app, &pen, (struct request){ ACTION_TAB, i });
		pen_text(&pen, i == (int)screen->tab ? STYLE_BOLD | STYLE_ACCENT : STYLE_PLAIN,
			 label.text);
	}
	if (!screen->subject.unsampled)
		pen_right(&line, STYLE_PLAIN,
			  words_samples(screen->subject.samples->profile->total).text);
}

static void draw_header(struct view *view, struct layout *layout)
{
	struct process_screen *screen = (struct process_screen *)view;

	draw_title(&screen->subject, layout_line(layout));
	draw_finding(screen->subject.process, layout);
	draw_tabs(screen, layout_line(layout));
}

static void notes(struct view *view, note_vec *list)
{
	words_note_session(view->app, ((struct process_screen *)view)->subject.table, list);
	words_note_process(view->app->table, ((struct process_screen *)view)->subject.process,
			   list);
}

static void show_tab(struct process_screen *screen, enum tab tab)
{
	if (screen->narrowed && tab != TAB_TREE) {
		struct tree_settings settings = tree_view_settings(screen->tabs[TAB_TREE]);

		settings.tid = 0;
		settings.thread = screen->thread_pattern;
		tree_view_change(screen->tabs[TAB_TREE], &settings);
		screen->narrowed = false;
	}
	screen->tab = tab;
	screen->view.inner = screen->tabs[tab];
}

static void show_thread(struct process_screen *screen)
{
	struct tree_settings settings = tree_view_settings(screen->tabs[TAB_TREE]);

	screen->thread_pattern = settings.thread;
	if (!threads_tab_narrow(screen->tabs[TAB_THREADS], &settings))
		return;
	tree_view_change(screen->tabs[TAB_TREE], &settings);
	show_tab(screen, TAB_TREE);
	screen->narrowed = true;
}

static bool act(struct view *view, struct request request)
{
	struct process_screen *screen = (struct process_screen *)view;

	switch (request.action) {
	case ACTION_TAB:
		show_tab(screen, request.argument);
		return true;
	case ACTION_NEXT_TAB:
		show_tab(screen, (screen->tab + 1) % TAB_COUNT);
		return true;
	case ACTION_PREVIOUS_TAB:
		show_tab(screen, (screen->tab + TAB_COUNT - 1) % TAB_COUNT);
		return true;
	case ACTION_OPEN:
		if (screen->tab == TAB_THREADS)
			show_thread(screen);
		return true;
	case ACTION_BACK:
		if (!screen->narrowed)
			return false;
		show_tab(screen, TAB_THREADS);
		return true;
	case ACTION_EVENTS:
		events_screen_open(view->app, screen->subject.process->pid);
		return true;
	case ACTION_RECORD:
		recording_ask(view, screen->subject.process->id);
		return true;
	default:
		return false;
	}
}

static void hints(struct view *view, hint_vec *bar)
{
	hints_add(bar, ACTION_NEXT_TAB, _("next tab"));
	hints_add(bar, ACTION_RECORD, _("record"));
	hints_add(bar, ACTION_EVENTS, _("events"));
	hints_finish(bar, view->app);
}

static void stop_sampling(struct source *source)
{
	struct error ignored;

	if (source->ops->sample)
		source->ops->sample(source, NULL, &ignored);
}

static void close_screen(struct view *view)
{
	struct process_screen *screen = (struct process_screen *)view;

	for (size_t i = 0; i < TAB_COUNT; i++)
		view_free(screen->tabs[i]);
	subject_free(&screen->subject);
	/* Unless another process has been opened in its place. */
	if (view->app->views.count < 2)
		stop_sampling(view->app->source);
}

static const struct view_ops ops = {
	.update = update,
	.act = act,
	.close = close_screen,
	.draw_header = draw_header,
	.notes = notes,
	.hints = hints,
};

/* Returns why it could not, or NULL. */
static const char *start_sampling(struct app *app, const struct subject *subject)
{
	struct source *source = app->source;
	struct error err;

	if (!source->ops->sample)
		return _("No samples were kept.");
	if (!subject->process->alive && !app->table->past) {
		stop_sampling(app->source);
		return _("The process has ended, so there is nothing to sample. The other tabs "
			 "show what it did.");
	}
	if (!live_may_sample(app, &err) || !source->ops->sample(source, &subject->focus, &err))
		return intern(err.text);
	return NULL;
}

/* An ended process has no tree, and then its sites are what there is to see. */
static enum tab first_tab(const struct subject *subject)
{
	if (!subject->unsampled)
		return TAB_TREE;
	return subject->process->sites.count ? TAB_SPAWNS : TAB_TREE;
}

void process_screen_open(struct app *app, uint64_t process_id)
{
	struct subject first = { .focus.process_id = process_id };

	subject_take_row(&first, app->table);
	if (!first.process) {
		subject_free(&first);
		app_warn(app, _("That process is no longer in the table."));
		return;
	}
	if (app->views.count > 1)
		app_close(app->views.at[1]);
	app->frozen = false;

	struct process_screen *screen = view_new(app, &ops, sizeof(*screen));
	struct subject *subject = &screen->subject;

	*subject = first;
	subject->samples = samples_own(profile_new());
	subject->unsampled = start_sampling(app, subject);
	if (app->source->ops->want_details)
		app->source->ops->want_details(app->source, &process_id, 1);
	screen->tabs[TAB_TREE] = tree_view_new(app, subject->samples, &subject->unsampled);
	screen->tabs[TAB_SPAWNS] = spawns_tab_new(app, subject);
	screen->tabs[TAB_THREADS] = threads_tab_new(app, subject);
	screen->tabs[TAB_LATENCY] = latency_tab_new(app, subject);
	screen->tabs[TAB_FINDINGS] = findings_tab_new(app, subject);
	show_tab(screen, first_tab(subject));
	app_push(&screen->view);
	app_update(app, APP_NEWS_ALL);
}

void process_screen_open_pid(struct app *app, pid_t pid)
{
	const struct process *process = table_find_pid(app->table, pid);

	process_screen_open(app, process ? process->id : 0);
}
