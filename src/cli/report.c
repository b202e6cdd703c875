/* `report` and `view`: saved profiles, printed or on the tree screen. */
#include "format/report.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/commands.h"
#include "format/load.h"
#include "format/output.h"
#include "ui/ui.h"
#include "util/i18n.h"
#include "util/text.h"
#include "util/units.h"

struct loaded {
	struct profile *profile;
	struct profile *old; /* of a diff, or NULL */
};

static void unload(struct loaded *loaded)
{
	profile_free(loaded->profile);
	profile_free(loaded->old);
}

static bool check_time(const struct options *options, const struct profile *profile,
		       const char *name, struct error *err)
{
	const struct tree_settings *settings = &options->settings.tree;

	if (!tree_settings_have_period(settings) && options->format != REPORT_TRACE)
		return true;
	if (!profile->has_time && profile->samples.count)
		return error_set(err,
				 _("%s has no time: it does not say when each sample was taken, "
				   "which --from, --to, --last and a trace need; record it again"),
				 name);
	if (settings->from_ns &&
	    tree_settings_period(settings, profile).first >= profile_end(profile))
		return error_set(err, _("--from is past the end of %s, which lasts %s"), name,
				 units_duration((int64_t)profile->duration_ns).text);
	return true;
}

static bool load_both(const struct options *options, struct loaded *loaded, struct error *err)
{
	const char *const *paths = options->files.at;
	size_t count = options->files.count;

	if (options->diff) {
		loaded->old = load_value(paths, 1, options->value, err);
		if (!loaded->old || !check_time(options, loaded->old, paths[0], err))
			return false;
		paths++;
		count--;
	}
	loaded->profile = load_value(paths, count, options->value, err);
	return loaded->profile &&
	       check_time(options, loaded->profile, count > 1 ? _("the merged profile") : paths[0],
			  err) &&
	       (!loaded->old ||
		load_check_alike(loaded->old, paths[-1], loaded->profile, paths[0], err));
}

static bool load(const struct options *options, struct loaded *loaded, struct error *err)
{
	*loaded = (struct loaded){ 0 };
	if (load_both(options, loaded, err))
		return true;
	unload(loaded);
	return false;
}

static int write_report(const struct options *options, struct output *output, struct error *err)
{
	struct loaded loaded;

	if (options->format == REPORT_PPROF && isatty(fileno(output->stream))) {
		error_set(err, _("pprof is not text: give a file with -o, or redirect it"));
		return STATUS_USAGE;
	}
	if (!load(options, &loaded, err))
		return STATUS_FAILURE;

	bool one_file = options->files.count == 1 && strcmp(options->files.at[0], "-") != 0;
	struct report report = { loaded.profile, loaded.old, options->settings.tree,
				 one_file ? options->files.at[0] : NULL };

	report_write(&report, options->format, output->stream);

	bool written = output_finish(output, err);

	unload(&loaded);
	return written ? STATUS_OK : STATUS_FAILURE;
}

/* By device and inode, so also through a link or another spelling of the path. */
static bool check_output_is_no_input(const struct options *options, struct error *err)
{
	struct stat output, input;

	if (!options->output || !strcmp(options->output, "-") || stat(options->output, &output) ||
	    !S_ISREG(output.st_mode))
		return true;
	vec_each(path, &options->files)
		if (!(strcmp(*path, "-") ? stat(*path, &input) : fstat(STDIN_FILENO, &input)) &&
		    input.st_dev == output.st_dev && input.st_ino == output.st_ino)
			return error_set(err,
					 _("-o %s would replace the profile that is being read; "
					   "give another name"),
					 options->output);
	return true;
}

/* The format never follows from the name, since scripts rely on that. */
static void warn_of_suffix(const struct options *options)
{
	for (enum report_format format = REPORT_FOLDED;
	     options->output && !options->format_given && format < REPORT_FORMAT_COUNT; format++)
		if (text_ends_with(options->output, report_format_suffix(format)))
			error_warn(_("%s holds plain text; add --format %s for what its name "
				     "suggests"),
				   options->output, report_format_name(format));
}

int command_report(const struct options *options, struct error *err)
{
	struct output output;
	int status;

	if (!check_output_is_no_input(options, err))
		return STATUS_USAGE;
	if (!output_open(&output, options->output ? options->output : "-", err))
		return STATUS_FAILURE;
	status = write_report(options, &output, err);
	output_abandon(&output);
	if (status == STATUS_OK)
		warn_of_suffix(options);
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
