/* threadtop check: what works here, the cure for what does not, and the settings in force. */
#include <sys/utsname.h>

#include "cli/commands.h"
#include "cli/config.h"
#include "cli/stream.h"
#include "format/field.h"
#include "monitor/check.h"
#include "util/i18n.h"

enum {
	MOST_CAPABILITIES = 32,
};

/* Returns the first essential one that does not work, or NULL. */
static const struct capability *print_capabilities(FILE *out, const struct capability *results,
						   size_t count)
{
	const char *yes = _("ok"), *no = _("no");
	const struct capability *lacking = NULL;
	int verdict_width = MAX(field_width(yes), field_width(no)), name_width = 0;

	for (size_t i = 0; i < count; i++)
		name_width = MAX(name_width, field_width(results[i].name));
	for (const struct capability *result = results; result < results + count; result++) {
		fprintf(out, "  %s  ", field_left(result->works ? yes : no, verdict_width).text);
		fprintf(out, "%s  %s\n", field_left(result->name, name_width).text,
			result->detail ? result->detail : "");
		if (!lacking && result->essential && !result->works)
			lacking = result;
	}
	return lacking;
}

static void print_settings(FILE *out, const struct settings *settings)
{
	fprintf(out, "\n%s\n", _("Settings in force:"));
	config_print(out, settings);
	if (settings->tree.rules)
		fprintf(out, "%s\n", _("A config file adds rules for categories."));
	if (settings->profiler_disabled_by) {
		fprintf(out, _("Stack sampling is turned off by %s."),
			settings->profiler_disabled_by);
		fputc('\n', out);
	}
}

int command_check(const struct options *options, struct error *err)
{
	struct capability results[MOST_CAPABILITIES];
	struct utsname system;
	struct stream stream;

	if (!stream_open(&stream, options->output, err))
		return STATUS_FAILURE;
	uname(&system);
	fprintf(stream.file, "%s, %s %s, %s\n", PACKAGE_STRING, system.sysname, system.release,
		system.machine);

	size_t count = check_capabilities(results, ARRAY_SIZE(results));
	const struct capability *lacking = print_capabilities(stream.file, results, count);

	print_settings(stream.file, &options->settings);
	if (!stream_close(&stream, err))
		return STATUS_FAILURE;
	if (!lacking)
		return STATUS_OK;
	error_set(err, "%s: %s", lacking->name, lacking->detail ? lacking->detail : "");
	return STATUS_FAILURE;
}
