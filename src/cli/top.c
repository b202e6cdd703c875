/* threadtop: the live screen. */
#include "cli/commands.h"
#include "cli/session.h"
#include "history/rewind.h"
#include "ui/ui.h"

int command_top(const struct options *options, struct error *err)
{
	struct session_needs needs = {
		.spawns = true, .looks = true, .events = true, .screen = true
	};
	struct session *session = ui_check_terminal(err) ? session_open(options, needs, err) : NULL;

	if (!session)
		return STATUS_FAILURE;

	struct ui_live live = {
		.open_pid = options->scope.pids.count == 1 ? options->scope.pids.at[0] : 0,
		.command_pid = session_command_pid(session),
		.command_output = session_command_output(session),
	};
	struct rewinder *rewinder =
		rewinder_new(session_source(session), options->settings.refresh_ns);
	bool shown = session_start(session, err) &&
		     ui_run_live(rewinder_source(rewinder), &live, &options->settings, err);

	rewinder_free(rewinder);
	return session_close(session, shown ? STATUS_OK : STATUS_FAILURE);
}
