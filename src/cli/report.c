/* `report` and `view`: saved profiles, printed or on the tree screen. */
#include "format/report.h"

#include <errno.h>
#include <unistd.h>

#include "cli/commands.h"
#include "format/load.h"
#include "format/output.h"
#include "ui/ui.h"
#include "util/i18n.h"
#include "util/text.h"

struct loaded {
	struct profile *profile;
	struct profile *old; /* of a diff, or NULL */
};

static bool load(const struct options *options, struct loaded *loaded, struct error *err)
{
	const char *const *paths = options->files.at;
	size_t count = options->files.count;

	*loaded = (struct loaded){ 0 };
	if (options->diff) {
		loaded->old = load_profiles(paths++, 1, err);
		count--;
		if (!loaded->old)
			return false;
	}
	loaded->profile = load_profiles(paths, count, err);
	if (!loaded->profile)
		profile_free(loaded->old);
	return loaded->profile;
}

static void unload(struct loaded *loaded)
{
	profile_free(loaded->profile);
	profile_free(loaded->old);
}

static int write_report(const struct options *options, struct output *output, struct error *err)
{
	struct loaded loaded;
	struct error failure;

	if (options->format == REPORT_PPROF && isatty(fileno(output->stream))) {
		error_set(err, _("pprof is not text: give a file with -o, or redirect it"));
		return STATUS_USAGE;
	}
	if (!load(options, &loaded, err))
		return STATUS_FAILURE;
	report_write(&(struct report){ loaded.profile, loaded.old, options->settings.tree },
		     options->format, output->stream);

	/* A reader such as `head` has had all that it wants. */
	bool written = output_commit(output, &failure) || errno == EPIPE;

	unload(&loaded);
	if (!written)
		*err = failure;
	return written ? STATUS_OK : STATUS_FAILURE;
}

int command_report(const struct options *options, struct error *err)
{
	struct output output;
	int status;

	if (!output_open(&output, options->output ? options->output : "-", err))
		return STATUS_FAILURE;
	status = write_report(options, &output, err);
	output_abandon(&output);
	return status;
}

static char *title_of(const struct options *options)
{
	const char *first = text_basename(options->files.at[0]);
	size_t more = options->files.count - 1;

	if (options->diff)
		return xasprintf(_("from %s to %s"), first, text_basename(options->files.at[1]));
	if (more)
		return xasprintf(P_("%s and %zu more file", "%s and %zu more files", more), first,
				 more);
	return xstrdup(first);
}

int command_view(const struct options *options, struct error *err)
{
	struct loaded loaded;

	if (!isatty(STDOUT_FILENO)) {
		error_set(err, _("view needs a terminal; threadtop report prints the same tree"));
		return STATUS_FAILURE;
	}
	if (!load(options, &loaded, err))
		return STATUS_FAILURE;

	char *title = title_of(options);
	struct ui_saved saved = { .profile = loaded.profile,
				  .baseline = loaded.old,
				  .title = title };
	bool shown = ui_run_saved(&saved, &options->settings, err);

	free(title);
	unload(&loaded);
	return shown ? STATUS_OK : STATUS_FAILURE;
}
