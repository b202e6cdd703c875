/* Sharing the tree as it is set: as a file, on the user's clipboard, or by mail. */
#include <string.h>
#include <sys/stat.h>

#include "format/mail.h"
#include "proc/caller.h"
#include "ui/app.h"
#include "ui/menu.h"
#include "ui/terminal.h"
#include "ui/tree_view.h"
#include "ui/words.h"
#include "util/clock.h"
#include "util/i18n.h"
#include "util/text.h"

/* The choices before these are files, by their format. */
enum {
	SHARE_CLIPBOARD = REPORT_FORMAT_COUNT,
	SHARE_MAIL
};

struct share_job {
	struct job job;
	struct app *app;
	struct samples *samples;
	struct report report;
	int choice;
	char *target; /* a path or an address; for the clipboard, the text that results */
	size_t length;
	bool worked;
	struct error err;
};

/* Finds out what is at a path, on a mount that may not answer. */
struct check_job {
	struct job job;
	enum report_format format;
	struct words path;
	bool checked, exists, plain;
	struct error err;
};

static bool write_to_memory(struct share_job *share)
{
	FILE *stream = open_memstream(&share->target, &share->length);

	if (stream)
		report_write(&share->report, REPORT_TREE, stream);
	return (stream && !fclose(stream)) ||
	       error_set_errno(&share->err, _("Cannot copy the tree"));
}

static void run_share(struct job *job)
{
	struct share_job *share = (struct share_job *)job;

	if (share->choice == SHARE_CLIPBOARD)
		share->worked = write_to_memory(share);
	else if (share->choice == SHARE_MAIL)
		share->worked = mail_send(&share->report, share->target, &share->err);
	else
		share->worked =
			report_save(&share->report, share->choice, share->target, &share->err);
}

static void copy_text(struct app *app, const char *text, size_t length)
{
	const char *last = memrchr(text, '\n', MIN(length, TERMINAL_CLIPBOARD_MOST));

	if (length > TERMINAL_CLIPBOARD_MOST) {
		terminal_copy(text, last ? last + 1 - text : 0);
		app_warn(app, _("Too long for a clipboard: only the beginning was sent. A text "
				"file takes it all."));
		return;
	}
	terminal_copy(text, length);
	app_say(app, _("Sent to your clipboard, if the terminal allows it. tmux needs "
		       "set-clipboard on."));
}

static void finish_share(struct job *job)
{
	struct share_job *share = (struct share_job *)job;

	if (!share->worked)
		app_warn(share->app, "%s", share->err.text);
	else if (share->choice == SHARE_MAIL)
		app_say(share->app, _("Handed to sendmail, for %s"), share->target);
	else if (share->choice != SHARE_CLIPBOARD)
		app_say_saved(share->app, share->target);
	else if (share->app->on_screen)
		copy_text(share->app, share->target, share->length);
	samples_release(share->samples);
	free(share->target);
	free(share);
}

static void start_share(struct view *tree, int choice, const char *target)
{
	struct samples *samples = samples_hold(tree_view_samples(tree));
	struct share_job *share = xmalloc(sizeof(*share));

	*share = (struct share_job){
		{ .run = run_share, .finish = finish_share },
		.app = tree->app,
		.samples = samples,
		.report = { samples->profile, samples->baseline, tree_view_settings(tree),
			    .path = samples->path },
		.choice = choice,
		.target = target ? xstrdup(target) : NULL,
	};
	app_say(tree->app, _("Working..."));
	worker_submit(tree->app->worker, &share->job,
		      choice == SHARE_CLIPBOARD && samples_are_few(samples));
}

static void share_with(struct view *tree, const char *target)
{
	if (*target)
		start_share(tree, tree->app->prompt.question.about, target);
}

static struct words whole_path(const char *typed)
{
	const char *home = caller_get()->home;

	if (home && text_starts_with(typed, "~/"))
		return words_format("%s%s", home, typed + 1);

	char *here = *typed == '/' ? NULL : realpath(".", NULL);
	struct words path =
		words_format("%s%s%s", here && here[1] ? here : "", here ? "/" : "", typed);

	free(here);
	return path;
}

static void run_check(struct job *job)
{
	struct check_job *check = (struct check_job *)job;
	struct stat status;

	check->path = whole_path(check->path.text);
	check->checked = caller_rights_begin(&check->err);
	if (!check->checked)
		return;
	check->exists = !stat(check->path.text, &status);
	check->plain = check->exists && S_ISREG(status.st_mode);
	caller_rights_end();
}

static void act_on_check(struct view *tree, const struct check_job *check)
{
	tree->app->dirty = true;
	if (!check->checked)
		app_warn(tree->app, "%s", check->err.text);
	else if (!check->exists)
		start_share(tree, check->format, check->path.text);
	else if (!check->plain)
		app_warn(tree->app, _("%s is not a plain file. Choose another name."),
			 check->path.text);
	else
		prompt_ask(tree, &(struct question){ .label = _("That file exists. Replace it?"),
						     .fallback = check->path.text,
						     .yes_or_no = true,
						     .about = check->format,
						     .answered = share_with });
}

static void finish_check(struct job *job)
{
	if (job->owner)
		act_on_check(job->owner, (struct check_job *)job);
	free(job);
}

static void save_to(struct view *tree, const char *typed)
{
	struct check_job *check = xmalloc(sizeof(*check));

	*check = (struct check_job){
		{ .run = run_check, .finish = finish_check, .owner = tree, .expendable = true },
		.format = tree->app->prompt.question.about,
		.path = words_format("%s", typed),
	};
	worker_submit(tree->app->worker, &check->job, false);
}

static void list(struct menu *menu)
{
	const struct samples *samples = tree_view_samples(menu->owner);

	menu_add(menu, REPORT_HTML, _("HTML file"), _("tree and flame graph, for any browser"));
	menu_add(menu, REPORT_TREE, _("Text file"), _("the indented tree"));
	menu_add(menu, REPORT_FOLDED, _("Folded stacks"), _("for flame graph tools"));
	menu_add(menu, REPORT_PPROF, _("pprof file"), _("for threadtop view and go tool pprof"));
	if (samples->profile->has_time && !samples->baseline)
		menu_add(menu, REPORT_TRACE, _("Trace file"), _("the timeline, for Perfetto"));
	if (!terminal_is_basic())
		menu_add(menu, SHARE_CLIPBOARD, _("Clipboard"), _("the text, to your own machine"));
	if (mail_is_available())
		menu_add(menu, SHARE_MAIL, _("Mail"), _("the HTML file, through sendmail"));
}

static void ask_for_path(struct view *tree, enum report_format format)
{
	struct words name =
		words_format(PACKAGE_NAME "-%s%s",
			     words_time(TIME_IN_FILE_NAME, clock_read(CLOCK_REALTIME)).text,
			     report_format_suffix(format));

	prompt_ask(tree, &(struct question){ .label = _("Save as:"),
					     .fallback = name.text,
					     .about = format,
					     .answered = save_to });
}

static bool choose(struct menu *menu, int choice, int step UNUSED)
{
	if (choice == SHARE_CLIPBOARD)
		start_share(menu->owner, choice, NULL);
	else if (choice == SHARE_MAIL)
		prompt_ask(menu->owner, &(struct question){ .label = _("Mail to:"),
							    .about = choice,
							    .answered = share_with });
	else
		ask_for_path(menu->owner, choice);
	return true;
}

void share_dialog_open(struct view *tree_view)
{
	static const struct menu_ops ops = { .title = N_("Share"),
					     .verb = N_("choose"),
					     .opener = ACTION_SHARE,
					     .list = list,
					     .choose = choose };

	if (tree_view_samples(tree_view)->profile->samples.count)
		menu_open(tree_view, &ops, REPORT_HTML);
	else
		app_warn(tree_view->app, _("There are no samples to share."));
}
