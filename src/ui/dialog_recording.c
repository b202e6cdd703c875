/* The progress bar of a recording; in a live session also the question before it and the saving. */
#include "format/store.h"
#include "model/title.h"
#include "ui/screens.h"
#include "ui/words.h"
#include "util/clock.h"
#include "util/i18n.h"
#include "util/intern.h"
#include "util/text.h"
#include "util/units.h"

enum {
	LINE_SUBJECT,
	LINE_GAP,
	LINE_BAR,
	LINE_FIGURES,
	LINE_NOTE,
	LINE_COUNT
};

enum {
	DIALOG_WIDTH = 64,
	FRAME_MS = 200,
};

struct recording {
	struct view view;
	bool *over;	      /* where the caller finishes it; else NULL */
	struct output output; /* open until the profile goes to be saved */

	uint64_t elapsed_ns, duration_ns, samples;
	struct words subject, note;
};

/* The file is made before the recording begins, on a mount that may not answer. */
struct open_job {
	struct job job;
	const char *directory, *name;
	struct focus focus;
	uint64_t duration_ns;
	struct output output;
	bool opened;
	struct error err;
};

/* Ending a recording waits for the names of its frames, which may take seconds. */
struct save_job {
	struct job job;
	struct app *app;
	struct output output;
	struct words title;
	struct profile *profile;
	const char *path;
	struct error err;
};

static void run_save(struct job *job)
{
	struct save_job *save = (struct save_job *)job;

	save->profile = save->app->source->ops->finish_recording(save->app->source);
	if (save->profile)
		save->path = store_save(&save->output, save->profile,
					save->app->settings.tree.rules, &save->err);
	output_abandon(&save->output);
}

static void finish_save(struct job *job)
{
	struct save_job *save = (struct save_job *)job;
	struct app *app = save->app;

	if (job->owner)
		app_close(job->owner);
	if (save->path)
		app_say_saved(app, save->path);
	else if (job->owner && save->profile)
		app_warn(app, _("Not saved; x writes it elsewhere. %s"), save->err.text);
	else if (save->profile)
		app_warn(app, "%s", save->err.text);
	if (job->owner && save->profile)
		saved_screen_open(app, samples_own(save->profile, save->path), save->title.text);
	else
		profile_free(save->profile);
	free(save);
}

/* The tree takes the place of `dialog`, unless that is NULL. */
static void save(struct recording *recording, struct view *dialog)
{
	struct app *app = recording->view.app;

	if (!recording->output.stream)
		return;

	struct save_job *job = xmalloc(sizeof(*job));

	*job = (struct save_job){ { .run = run_save, .finish = finish_save, .owner = dialog },
				  .app = app,
				  .output = recording->output,
				  .title = words_format("%s",
							text_basename(recording->output.path)) };
	recording->output = (struct output){ 0 };
	recording->note = words_format("%s", _("Looking up the last names, and saving..."));
	worker_submit(app->worker, &job->job, false);
}

static void stop(struct recording *recording)
{
	if (recording->over) {
		*recording->over = true;
		app_close(&recording->view);
	} else {
		save(recording, &recording->view);
	}
}

static void update(struct view *view, unsigned int news)
{
	if (news & SOURCE_RECORDED)
		stop((struct recording *)view);
}

static void take_progress(struct recording *recording, const struct recording_progress *progress)
{
	const struct app *app = recording->view.app;
	const struct process *process = table_find(app->table, progress->focus.process_id);
	size_t alive = 0;

	vec_each(row, &app->table->processes) {
		if (!progress->focus.process_id && (*row)->alive)
			process = alive++ ? NULL : *row;
	}
	if (process)
		recording->subject = words_format("%d %s  %s", process->pid, process->comm,
						  words_threads(process->threads).text);
	else if (!progress->focus.process_id)
		recording->subject = words_format(P_("%zu process", "%zu processes", alive), alive);
	recording->elapsed_ns = progress->elapsed_ns;
	recording->duration_ns = progress->duration_ns;
	recording->samples = progress->samples;
	if (progress->interval_ns > app->settings.sample_interval_ns)
		recording->note = words_format(_("Over budget: sampling every %s."),
					       units_duration(progress->interval_ns).text);
	else if (progress->dropped)
		recording->note = words_format(
			P_("%s sample dropped", "%s samples dropped", progress->dropped),
			units_grouped(progress->dropped).text);
	else
		recording->note = (struct words){ "" };
}

static size_t arrange(struct view *view)
{
	struct recording *recording = (struct recording *)view;
	struct source *source = view->app->source;
	struct recording_progress progress;

	if ((recording->over || recording->output.stream) &&
	    source->ops->recording(source, &progress))
		take_progress(recording, &progress);
	/* Time passes whether or not there is news. */
	view->stale = true;
	app_wake_in(view->app, FRAME_MS * NS_PER_MS);
	return LINE_COUNT;
}

static void draw_bar(const struct recording *recording, struct pen *pen)
{
	if (!recording->duration_ns) {
		pen_text(pen, STYLE_DIM, _("until it ends, or until you stop it"));
		return;
	}

	double done = MIN((double)recording->elapsed_ns / recording->duration_ns, 1);

	pen_right(pen, STYLE_BOLD, words_format("%3d%%", (int)(100 * done)).text);
	pen_repeat(pen, STYLE_ACCENT, pen_glyph(GLYPH_FULL), (int)(done * pen_room(pen)));
	pen_repeat(pen, STYLE_DIM, pen_glyph(GLYPH_EMPTY), pen_room(pen));
}

static void draw_figures(const struct recording *recording, struct pen *pen)
{
	struct words elapsed = words_elapsed(recording->elapsed_ns);

	pen_right(pen, STYLE_PLAIN, words_samples(recording->samples).text);
	if (recording->duration_ns)
		pen_format(pen, STYLE_PLAIN, _("%s of %s"), elapsed.text,
			   words_elapsed(recording->duration_ns + NS_PER_S - 1).text);
	else
		pen_text(pen, STYLE_PLAIN, elapsed.text);
}

static void draw_row(struct view *view, size_t item, struct pen *pen)
{
	const struct recording *recording = (struct recording *)view;

	pen->x++;
	pen->end--;
	if (item == LINE_SUBJECT)
		pen_text(pen, STYLE_PLAIN, recording->subject.text);
	else if (item == LINE_BAR)
		draw_bar(recording, pen);
	else if (item == LINE_FIGURES)
		draw_figures(recording, pen);
	else if (item == LINE_NOTE)
		pen_text(pen, STYLE_ACCENT, recording->note.text);
}

static bool act(struct view *view, struct request request)
{
	if (request.action != ACTION_OPEN && request.action != ACTION_BACK)
		return false;
	stop((struct recording *)view);
	return true;
}

static void hints(struct view *view UNUSED, hint_vec *bar)
{
	hints_add(bar, ACTION_OPEN, _("stop now and keep it"));
	hints_add(bar, ACTION_QUIT, _("save and quit"));
}

static void close_dialog(struct view *view)
{
	save((struct recording *)view, NULL);
}

static struct recording *open_dialog(struct app *app)
{
	static const struct view_ops ops = { .no_cursor = true,
					     .update = update,
					     .arrange = arrange,
					     .act = act,
					     .close = close_dialog,
					     .draw_row = draw_row,
					     .hints = hints };
	struct recording *recording = view_new(app, &ops, sizeof(*recording));

	recording->view.title = _("Recording");
	recording->view.dialog_width = DIALOG_WIDTH;
	app_push(&recording->view);
	return recording;
}

void recording_watch(struct app *app, bool *over)
{
	open_dialog(app)->over = over;
}

/* The name of a process that can be recorded, interned; or NULL. */
static const char *name_to_record(struct app *app, uint64_t process_id, struct error *err)
{
	const struct table *table = source_snapshot(app->source);
	const struct process *process = table_find(table, process_id);
	const char *name = NULL;

	if (!process || !process->alive)
		error_set(err, _("That process has ended."));
	else if (live_may_sample(app, err))
		name = intern(*title_of_process(process).text ? title_of_process(process).text
							      : process->comm);
	table_release(table);
	return name;
}

static void run_open(struct job *job)
{
	struct open_job *open = (struct open_job *)job;

	open->opened = store_open(&open->output, open->directory, open->name, &open->err);
}

static void finish_open(struct job *job)
{
	struct open_job *open = (struct open_job *)job;
	struct app *app = job->owner ? ((struct view *)job->owner)->app : NULL;

	if (app && open->opened &&
	    app->source->ops->record(app->source, &open->focus, open->duration_ns, &open->err)) {
		open_dialog(app)->output = open->output;
	} else {
		output_abandon(&open->output);
		if (app)
			app_warn(app, "%s", open->err.text);
	}
	free(open);
}

static void start(struct view *owner, const char *answer)
{
	struct app *app = owner->app;
	uint64_t about = app->prompt.question.about, duration_ns;
	struct focus focus = { about >> 1, .service = about & 1 };
	struct error err;

	if (!units_parse_time(answer, &duration_ns) || !duration_ns) {
		recording_ask(owner, focus);
		app_warn(app, _("\"%s\" is not a length of time. Try 30, 45s or 2m."), answer);
		return;
	}

	const char *name = name_to_record(app, focus.process_id, &err);

	if (!name) {
		app_warn(app, "%s", err.text);
		return;
	}

	struct open_job *job = xmalloc(sizeof(*job));

	*job = (struct open_job){
		{ .run = run_open, .finish = finish_open, .owner = owner, .expendable = true },
		.directory = app->settings.directory,
		.name = name,
		.focus = focus,
		.duration_ns = duration_ns,
	};
	worker_submit(app->worker, &job->job, false);
}

void recording_ask(struct view *owner, struct focus focus)
{
	struct app *app = owner->app;
	struct error err;

	if (!app->source->ops->record) {
		live_refuse(app);
		return;
	}

	const char *name = name_to_record(app, focus.process_id, &err);

	if (!name) {
		app_warn(app, "%s", err.text);
		return;
	}

	struct words label = words_format(_("Record %s for how long?"), name);
	struct words usual =
		words_format("%gs", (double)app->settings.profile_duration_ns / NS_PER_S);

	prompt_ask(owner, &(struct question){ .label = label.text,
					      .fallback = usual.text,
					      .about = focus.process_id << 1 | focus.service,
					      .answered = start });
}
