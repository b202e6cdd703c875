/* `profile`: records for a time, here or on other hosts, saves, and shows the tree. */
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/hosts.h"
#include "cli/progress.h"
#include "cli/session.h"
#include "format/store.h"
#include "model/note.h"
#include "ui/ui.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/i18n.h"
#include "util/intern.h"
#include "util/text.h"
#include "util/units.h"

struct recording {
	const struct options *options;
	uint64_t duration_ns; /* 0 for as long as COMMAND runs */
	bool on_screen;	      /* the tree is shown at the end */
	struct output output;
	struct profile *profile;
	const char *path; /* once it is saved */
};

static volatile sig_atomic_t interrupted;

static void on_interrupt(int number)
{
	interrupted = true;
	session_note_interrupt(number);
}

/*
 * Before and after a screen or a wait for hosts, which take signals themselves, one signal more
 * must not cost the recording. A terminal that hangs up sends several.
 */
static void withstand_signals(void)
{
	struct sigaction action = { .sa_handler = on_interrupt, .sa_flags = SA_RESTART };

	if (signal(SIGHUP, SIG_IGN) != SIG_IGN)
		sigaction(SIGHUP, &action, NULL);
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
}

/* A word for the file's name, or NULL. */
static const char *subject_of(const struct options *options)
{
	const struct scope_options *scope = &options->scope;
	char comm[32];

	if (scope->command)
		return text_basename(scope->command[0]);
	if (scope->comms.count)
		return scope->comms.at[0];
	if (scope->cgroup)
		return text_basename(scope->cgroup);
	if (options->hosts.count || !scope->pids.count ||
	    file_read(comm, sizeof(comm), "/proc/%d/comm", scope->pids.at[0]) <= 0)
		return NULL;
	return intern_n(comm, strcspn(comm, "\n"));
}

static bool open_output(struct recording *recording, struct error *err)
{
	const struct options *options = recording->options;

	if (!options->output)
		return store_open(&recording->output, options->settings.directory,
				  subject_of(options), err);
	if (!output_open(&recording->output, options->output, err))
		return false;
	return !isatty(fileno(recording->output.stream)) ||
	       error_set(err, _("a profile is not text: give -o a file, or redirect it"));
}

static bool save(struct recording *recording, struct error *err)
{
	recording->path = store_save(&recording->output, recording->profile,
				     recording->options->settings.tree.rules, err);
	return recording->path;
}

static void wait_for_end(const struct recording *recording, struct session *session)
{
	/* COMMAND may be writing to the terminal itself. */
	bool with_progress = !recording->options->scope.command && isatty(STDERR_FILENO);
	uint64_t started_ns = clock_now();
	unsigned int news;

	do {
		if (with_progress)
			progress_show(clock_now() - started_ns, recording->duration_ns);
		news = session_wait(session, with_progress ? clock_now() + PROGRESS_STEP_NS : 0);
	} while (!interrupted && !(news & (SOURCE_RECORDED | SESSION_INTERRUPTED | SESSION_ENDED)));
	if (with_progress)
		progress_clear();
}

static bool record_session(struct recording *recording, struct session *session, struct error *err)
{
	struct source *source = session_source(session);
	enum ui_recorded outcome = UI_RECORDED_ERROR;
	struct error screen_error;

	if (!source->ops->record(source, &(struct focus){ 0 }, recording->duration_ns, err) ||
	    !session_start(session, err))
		return false;
	if (recording->on_screen && !interrupted) {
		outcome = ui_run_recording(source, &recording->options->settings, &screen_error);
		if (outcome == UI_RECORDED_ERROR)
			error_warn("%s", screen_error.text);
	}
	if (outcome == UI_RECORDED_ERROR)
		wait_for_end(recording, session);
	recording->on_screen = outcome == UI_RECORDED_SHOW;

	recording->profile = source->ops->finish_recording(source);
	return save(recording, err);
}

static int record_here(struct recording *recording, struct error *err)
{
	const struct settings *settings = &recording->options->settings;
	struct session_needs needs = { .screen = recording->on_screen };
	struct session *session;

	if (!settings->profiler_enabled) {
		error_set(err,
			  _("stack sampling is turned off: set enabled = true under "
			    "[thread_profiler] in %s"),
			  settings->profiler_disabled_by);
		return STATUS_FAILURE;
	}
	session = session_open(recording->options, needs, err);
	if (!session)
		return STATUS_FAILURE;

	bool saved = record_session(recording, session, err);

	if (session_command_output(session))
		error_warn(_("the command's output is in %s"), session_command_output(session));
	return session_close(session, saved ? STATUS_OK : STATUS_FAILURE);
}

static int record_on_hosts(struct recording *recording, struct error *err)
{
	struct hosts_result result = hosts_record(recording->options, recording->duration_ns, err);

	recording->profile = result.profile;
	recording->on_screen &= !result.terminated;
	if (!recording->profile || !save(recording, err))
		return STATUS_FAILURE;
	return result.failed ? STATUS_FAILURE : STATUS_OK;
}

/* Returns the line that says where the profile is. The caller frees it. */
static char *announce(const struct recording *recording)
{
	const struct profile *profile = recording->profile;
	char *line =
		xasprintf(P_("saved %s sample in %s", "saved %s samples in %s", profile->total),
			  units_grouped(profile->total).text, recording->path);

	for (size_t i = 0; i < profile->notes.count; i++)
		error_warn("%s", note_translated(profile->notes.at[i]));
	if (!profile->total)
		error_warn(_("no samples were taken: no process was in scope, or none lived for a "
			     "whole interval (try a shorter -i)"));
	if (!recording->options->output && !recording->on_screen)
		puts(recording->path);
	else if (strcmp(recording->path, "-") != 0)
		error_warn("%s", line);
	return line;
}

static bool show(const struct recording *recording, struct error *err)
{
	char *line = announce(recording);
	struct ui_saved saved = { .profile = recording->profile,
				  .title = text_basename(recording->path),
				  .message = line };
	bool shown =
		!recording->on_screen || ui_run_saved(&saved, &recording->options->settings, err);

	free(line);
	return shown;
}

int command_profile(const struct options *options, struct error *err)
{
	struct recording recording = {
		.options = options,
		.duration_ns = options->duration_ns || options->scope.command
				       ? options->duration_ns
				       : options->settings.profile_duration_ns,
		.on_screen = !options->output && ui_check_terminal(NULL),
	};
	int status = STATUS_FAILURE;

	if (recording.on_screen || options->hosts.count)
		withstand_signals();
	if (open_output(&recording, err))
		status = options->hosts.count ? record_on_hosts(&recording, err)
					      : record_here(&recording, err);
	output_abandon(&recording.output);
	recording.on_screen &= !interrupted;
	if (recording.path && !show(&recording, err) && !status)
		status = STATUS_FAILURE;
	profile_free(recording.profile);
	return status;
}
