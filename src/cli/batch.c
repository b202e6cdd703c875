/* threadtop -b: the table at each refresh, as text, JSON or Prometheus metrics. */
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/dump.h"
#include "cli/session.h"
#include "cli/stream.h"
#include "format/output.h"
#include "format/table.h"
#include "util/clock.h"
#include "util/i18n.h"

struct batch {
	const struct options *options;
	struct session *session;
	/* One of the two is used: metrics replace their file, all else is appended. */
	bool replaces;
	struct output textfile;
	struct stream stream;
};

/* Into memory, so that each refresh is written in one piece. */
static char *render(const struct batch *batch, size_t *size)
{
	const struct options *options = batch->options;
	char *text = NULL;
	FILE *out = open_memstream(&text, size);

	if (!out)
		error_die(_("out of memory"));

	struct column_view view = { source_snapshot(session_source(batch->session)),
				    &options->settings };

	if (options->prometheus)
		table_write_prometheus(out, view.table);
	else if (options->json)
		table_write_json(out, &view);
	else
		table_write_text(out, &view, dump_choose_style(options, batch->stream.file));
	table_release(view.table);
	if (fclose(out))
		error_die(_("out of memory"));
	return text;
}

static bool replace_textfile(struct batch *batch, const char *text, size_t size, struct error *err)
{
	struct output *file = &batch->textfile;

	if (!file->stream && !output_open(file, batch->options->output, err))
		return false;
	/* node_exporter runs as a user of its own. */
	if (file->aside)
		fchmod(fileno(file->stream), 0644);
	fwrite(text, 1, size, file->stream);

	bool written = output_commit(file, err);

	*file = (struct output){ 0 };
	return written;
}

static bool print_table(struct batch *batch, struct error *err)
{
	size_t size;
	char *text = render(batch, &size);
	bool written;

	if (batch->replaces) {
		written = replace_textfile(batch, text, size, err);
	} else {
		fwrite(text, 1, size, batch->stream.file);
		written = stream_flush(&batch->stream);
	}
	free(text);
	return written;
}

static bool print_until_over(struct batch *batch, struct error *err)
{
	const struct options *options = batch->options;
	uint64_t deadline_ns = options->duration_ns ? clock_now() + options->duration_ns : 0;

	for (uint64_t printed = 0; !options->iterations || printed < options->iterations;) {
		unsigned int news = session_wait(batch->session, deadline_ns);
		bool last = news & SESSION_OVER;

		if (!last && !(news & SOURCE_REFRESHED))
			continue;
		if (last || ++printed == options->iterations)
			session_settle(batch->session);
		/* stream_close() tells a closed pipe from a fault. */
		if (!print_table(batch, err))
			return !batch->replaces;
		if (last)
			break;
	}
	return true;
}

static bool run(struct batch *batch, struct error *err)
{
	const char *path = batch->options->output;

	batch->replaces = batch->options->prometheus && path && strcmp(path, "-") != 0;
	if (batch->replaces ? !output_open(&batch->textfile, path, err)
			    : !stream_open(&batch->stream, path, err))
		return false;

	bool done = session_start(batch->session, err) && print_until_over(batch, err);

	output_abandon(&batch->textfile);
	return (batch->replaces || stream_close(&batch->stream, err)) && done;
}

int command_batch(const struct options *options, struct error *err)
{
	struct session_needs needs = { .spawns = true,
				       .looks = true,
				       .all_details = !options->prometheus };
	struct batch batch = { .options = options, .session = session_open(options, needs, err) };

	if (!batch.session)
		return STATUS_FAILURE;
	return session_close(batch.session, run(&batch, err) ? STATUS_OK : STATUS_FAILURE);
}
