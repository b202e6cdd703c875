/*
 * The screens. Each call takes the terminal, runs until the user leaves, and gives it back as it
 * was. Meanwhile it handles SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP and SIGWINCH itself, and
 * afterwards restores what the caller had. The caller has called setlocale(), and keeps all that
 * it passes.
 */
#pragma once

#include <sys/types.h>

#include "util/error.h"

struct profile;
struct settings;
struct source;

/* Whether a screen can be shown: a terminal, and a TERM that is known and can place the cursor. */
bool ui_check_terminal(struct error *err);

/* Whether the locale or the terminal is unfit for anything but ASCII. */
bool ui_needs_ascii(void);

struct ui_live {
	pid_t open_pid; /* opens on this process rather than on the table; or 0 */
	/* A started COMMAND. It is left for the caller to reap. */
	pid_t command_pid; /* or 0 */
	const char *command_output;
};

/*
 * The process table and all that is reached from it. The source may lack any optional
 * operation. A recording that is under way at the end is saved.
 */
bool ui_run_live(struct source *source, const struct ui_live *live, const struct settings *settings,
		 struct error *err);

struct ui_saved {
	const struct profile *profile;
	const struct profile *baseline; /* the OLD of a diff; or NULL */
	const char *title;		/* the file's name */
	const char *message;		/* shown until the first key; or NULL */
};

/* A profile on the tree screen. */
bool ui_run_saved(const struct ui_saved *saved, const struct settings *settings, struct error *err);

enum ui_recorded {
	UI_RECORDED_SHOW,  /* it ran out, or was stopped early: the user awaits the tree */
	UI_RECORDED_QUIT,  /* by `q`, a signal or a lost terminal: show nothing more */
	UI_RECORDED_ERROR, /* the screen did not open, and the recording goes on */
};

/*
 * The progress bar of a recording that the source's `record` has started. The caller then calls
 * `finish_recording`, saves the profile, closes the source, and passes it to ui_run_saved().
 */
enum ui_recorded ui_run_recording(struct source *source, const struct settings *settings,
				  struct error *err);
