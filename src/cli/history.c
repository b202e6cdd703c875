/* `replay` and `dump --at`: stored history, on the usual screens and through the usual printers. */
#include "cli/history.h"

#include <string.h>

#include "cli/commands.h"
#include "cli/dump.h"
#include "cli/stream.h"
#include "history/player.h"
#include "model/when.h"
#include "ui/ui.h"
#include "util/clock.h"
#include "util/i18n.h"

/* A frame is taken for a later moment only if no more than this, beside its own interval, is
 * between. */
#define NEAR_NS (5 * NS_PER_S)

struct archive *history_open(const struct options *options, enum folder_use use, struct error *err)
{
	const char *dir = options->history.dir;

	return archive_in_folder(dir, use, strcmp(dir, HISTORY_DEFAULT_DIR) != 0, err);
}

/* A time is typed to the second, and means any frame within that second. */
static uint64_t end_of_second(uint64_t wall_ns)
{
	return wall_ns % NS_PER_S ? wall_ns : wall_ns + NS_PER_S - 1;
}

static bool is_in_scope(const struct scope_options *scope, const struct table *table,
			const struct process *process)
{
	for (size_t depth = 0; process && depth < table->processes.count; depth++) {
		vec_each(pid, &scope->pids)
			if (process->pid == *pid)
				return true;
		vec_each(name, &scope->comms)
			if (!strncmp(process->comm, *name, sizeof(process->comm) - 1))
				return true;
		if (scope->cgroup && ((process->unit && !strcmp(process->unit, scope->cgroup)) ||
				      (process->cgroup && !strcmp(process->cgroup, scope->cgroup))))
			return true;
		process = scope->children ? table_find_pid(table, process->parent) : NULL;
	}
	return false;
}

/* Takes the snapshot, and returns one with only the rows in scope. */
static const struct table *narrow(const struct options *options, const struct table *table)
{
	if (!options_have_scope(options))
		return table;

	struct table *narrowed = table_snapshot(table);
	size_t kept = 0;

	for (size_t i = 0; i < table->processes.count; i++) {
		if (is_in_scope(&options->scope, table, table->processes.at[i]))
			narrowed->processes.at[kept++] = narrowed->processes.at[i];
		else
			process_free(narrowed->processes.at[i]);
	}
	narrowed->processes.count = kept;
	table_release(table);
	return narrowed;
}

static bool is_near(const struct table *table, uint64_t wall_ns, struct error *err)
{
	return wall_ns - table->wall_ns <= table->interval_ns + NEAR_NS ||
	       error_set(err, _("nothing was recorded at %s; the last moment before it is %s"),
			 when_spell(wall_ns).text, when_spell(table->wall_ns).text);
}

int history_dump(const struct options *options, struct error *err)
{
	struct archive *archive = history_open(options, FOLDER_READ, err);

	if (!archive)
		return STATUS_FAILURE;

	struct cursor *cursor = cursor_new(archive);
	uint64_t at_ns = end_of_second(options->history.at_ns);
	const struct table *table = cursor_move(cursor, SEEK_TIME, at_ns, err) == CURSOR_MOVED
					    ? cursor_snapshot(cursor, err)
					    : NULL;
	int status = STATUS_FAILURE;

	if (table && is_near(table, at_ns, err)) {
		table = narrow(options, table);
		status = dump_print(options, table, err);
	}
	table_release(table);
	cursor_free(cursor);
	archive->ops->close(archive);
	return status;
}

static bool print_frame(const struct options *options, struct cursor *cursor, struct stream *stream)
{
	struct error damage;
	const struct table *table = cursor_snapshot(cursor, &damage);

	if (!table) {
		error_warn("%s", damage.text);
		return true;
	}

	struct column_view view = { narrow(options, table), &options->settings };

	if (options->json)
		table_write_json(stream->file, &view);
	else
		table_write_text(stream->file, &view, dump_choose_style(options, stream->file));
	table_release(view.table);
	return stream_flush(stream);
}

static bool print_frames(const struct options *options, struct cursor *cursor,
			 struct stream *stream, struct error *err)
{
	const struct history_options *history = &options->history;
	uint64_t to_ns = history->to_ns ? end_of_second(history->to_ns) : NEVER, printed = 0;
	enum cursor_result result = cursor_move_from(cursor, history->from_ns, err);
	struct error end;

	if (result != CURSOR_MOVED)
		return false;
	if (cursor_wall_time(cursor) > to_ns)
		return error_set(err, _("nothing was recorded in that time; the next moment is %s"),
				 when_spell(cursor_wall_time(cursor)).text);
	while (result == CURSOR_MOVED && cursor_wall_time(cursor) <= to_ns &&
	       print_frame(options, cursor, stream) && ++printed != options->iterations)
		result = cursor_move(cursor, SEEK_FORWARD, 0, &end);
	return result != CURSOR_FAILED || error_set(err, "%s", end.text);
}

static bool print(const struct options *options, struct archive *archive, struct error *err)
{
	struct stream stream;

	if (!stream_open(&stream, options->output, err))
		return false;

	struct cursor *cursor = cursor_new(archive);
	bool printed = print_frames(options, cursor, &stream, err);

	cursor_free(cursor);
	return stream_close(&stream, err) && printed;
}

static bool show(const struct options *options, struct archive *archive, struct error *err)
{
	struct player *player = player_new(archive);
	struct source *source = player_source(player);
	uint64_t at_ns = options->history.at_ns;
	bool shown = source->ops->seek(source, at_ns ? SEEK_TIME : SEEK_LATEST,
				       end_of_second(at_ns), err) &&
		     ui_check_terminal(err) &&
		     ui_run_live(source, &(struct ui_live){ 0 }, &options->settings, err);

	player_free(player);
	return shown;
}

int command_replay(const struct options *options, struct error *err)
{
	struct archive *archive = history_open(options, FOLDER_READ, err);

	if (!archive)
		return STATUS_FAILURE;

	bool done = (options->batch ? print : show)(options, archive, err);

	archive->ops->close(archive);
	return done ? STATUS_OK : STATUS_FAILURE;
}
