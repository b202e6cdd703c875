/* `dump`: looks for a moment, and prints the findings and every thread. */
#include "cli/dump.h"

#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/fleet.h"
#include "cli/history.h"
#include "cli/session.h"
#include "format/dump.h"
#include "format/output.h"

enum {
	WIDTH_OFF_TERMINAL = 132,
};

struct table_style dump_choose_style(const struct options *options, FILE *out)
{
	int fd = fileno(out);
	const char *columns = getenv("COLUMNS"), *terminal = getenv("TERM");
	long width = columns ? strtol(columns, NULL, 10) : 0;
	struct winsize size;

	if (width <= 0)
		width = ioctl(fd, TIOCGWINSZ, &size) || !size.ws_col ? WIDTH_OFF_TERMINAL
								     : size.ws_col;
	return (struct table_style){
		.width = (int)MIN(width, 1000),
		.color = options->settings.color && isatty(fd) && terminal &&
			 strcmp(terminal, "dumb") != 0,
	};
}

static bool has_finding(const struct table *table)
{
	vec_each(process, &table->processes)
		if ((*process)->findings.count)
			return true;
	return false;
}

static int print_to(struct output *output, const struct options *options, const struct table *table,
		    struct error *err)
{
	struct column_view view = { table, &options->settings };
	struct dump_style style = {
		.text = dump_choose_style(options, output->stream),
		.idle_stacks = options->all,
		.idle_processes = options->all || options_have_scope(options),
	};

	if (options->json)
		dump_write_json(output->stream, &view);
	else
		dump_write_text(output->stream, &view, style);
	if (!output_finish(output, err))
		return STATUS_FAILURE;
	return options->strict && has_finding(table) ? STATUS_FINDING : STATUS_OK;
}

int dump_print(const struct options *options, const struct table *table, struct error *err)
{
	struct output output;

	if (!output_open(&output, options->output ?: "-", err))
		return STATUS_FAILURE;
	return print_to(&output, options, table, err);
}

static int look_and_print(struct session *session, const struct options *options, struct error *err)
{
	struct output output;

	if (!output_open(&output, options->output ?: "-", err))
		return STATUS_FAILURE;
	if (!session_start(session, err)) {
		output_abandon(&output);
		return STATUS_FAILURE;
	}

	uint64_t deadline_ns = clock_now() + (options->duration_ns ?: DUMP_DEFAULT_NS);

	while (!(session_wait(session, deadline_ns) & SESSION_OVER))
		;
	session_settle(session);

	const struct table *table = source_snapshot(session_source(session));
	int status = print_to(&output, options, table, err);

	table_release(table);
	return status;
}

int command_dump(const struct options *options, struct error *err)
{
	struct session_needs needs = {
		.spawns = true, .all_details = true, .looks = true, .thorough = true
	};

	if (options->hosts.count)
		return fleet_dump(options, err);
	if (options->history.at_ns)
		return history_dump(options, err);

	struct session *session = session_open(options, needs, err);

	return session ? session_close(session, look_and_print(session, options, err))
		       : STATUS_FAILURE;
}
