/* `profiles`: the list of saved profiles, newest first. */
#include <string.h>
#include <time.h>

#include "cli/commands.h"
#include "cli/stream.h"
#include "format/field.h"
#include "format/json_writer.h"
#include "format/store.h"
#include "util/clock.h"
#include "util/i18n.h"
#include "util/text.h"
#include "util/units.h"

enum {
	COMMAND_WIDTH = 24,
};

static void print_cells(const char *const cells[], FILE *out)
{
	/* Negative for those that stand to the left. The last cell has no width. */
	static const int widths[] = { -19, -16, 8, 9, -COMMAND_WIDTH };

	for (size_t i = 0; i < ARRAY_SIZE(widths); i++)
		fprintf(out, widths[i] < 0 ? "%-*s  " : "%*s  ",
			field_pad(cells[i], abs(widths[i])), cells[i]);
	fprintf(out, "%s\n", cells[ARRAY_SIZE(widths)]);
}

static void print_json(const struct store_entry *entry, FILE *out)
{
	struct json_writer json = { .out = out };

	json_open(&json, NULL, '{');
	json_put_string(&json, "file", entry->path);
	json_put_time(&json, "time", entry->collected_ns, false);
	json_put_string(&json, "host", entry->host);
	json_put_string(&json, "command", entry->command);
	json_put_real(&json, "duration_s",
		      entry->duration_ns ? (double)entry->duration_ns / NS_PER_S : -1, 3);
	json_put_count(&json, "samples", entry->problem ? -1 : (int64_t)entry->samples);
	json_put_count(&json, "bytes", entry->bytes);
	json_put_string(&json, "error", entry->problem);
	json_close(&json, '}');
	putc('\n', out);
}

/* The caller frees it. */
static char *printable(const char *text)
{
	char *copy = xstrdup(text ? text : "-");

	text_make_printable(copy);
	return copy;
}

/* The program without its folder, and as much of the rest as fits. */
static void shorten_command(char *command)
{
	const char *slash = memrchr(command, '/', strcspn(command, " "));

	if (slash)
		memmove(command, slash + 1, strlen(slash + 1) + 1);
	if (strlen(command) <= COMMAND_WIDTH)
		return;

	size_t end = COMMAND_WIDTH - strlen("...");

	while ((command[end] & 0xc0) == 0x80)
		end--;
	memcpy(command + end, "...", sizeof("..."));
}

static void print_row(const struct store_entry *entry, FILE *out)
{
	char *host = printable(entry->host), *command = printable(entry->command);
	char *path = printable(entry->path), collected[32];
	time_t seconds = entry->collected_ns / NS_PER_S;
	struct tm local;

	strftime(collected, sizeof(collected), "%Y-%m-%d %H:%M:%S", localtime_r(&seconds, &local));
	shorten_command(command);
	print_cells(
		(const char *[]){
			collected, host,
			units_duration(entry->duration_ns ? (int64_t)entry->duration_ns : -1).text,
			entry->problem ? "-" : units_grouped(entry->samples).text, command, path },
		out);
	if (entry->problem)
		error_warn("%s: %s", entry->path, entry->problem);
	free(host);
	free(command);
	free(path);
}

static void print_list(const store_entry_vec *entries, bool json, FILE *out)
{
	if (!json && !entries->count)
		error_warn(_("there are no saved profiles yet; threadtop profile records one"));
	else if (!json)
		print_cells((const char *[]){ _("COLLECTED"), _("HOST"), _("DURATION"),
					      _("SAMPLES"), _("COMMAND"), _("FILE") },
			    out);
	for (size_t i = 0; i < entries->count; i++)
		(json ? print_json : print_row)(&entries->at[i], out);
}

/* JSON gives the reason why a file cannot be read, and is the same in every locale. */
static bool list(const struct options *options, store_entry_vec *entries, struct error *err)
{
	if (!options->json)
		return store_list(options->settings.directory, entries, err);

	locale_t locale = i18n_suspend();
	bool listed = store_list(options->settings.directory, entries, err);

	i18n_resume(locale);
	return listed;
}

int command_profiles(const struct options *options, struct error *err)
{
	store_entry_vec entries;
	struct stream stream;
	bool done = list(options, &entries, err) && stream_open(&stream, options->output, err);

	if (done) {
		print_list(&entries, options->json, stream.file);
		done = stream_close(&stream, err);
	}
	vec_free(&entries);
	return done ? STATUS_OK : STATUS_FAILURE;
}
