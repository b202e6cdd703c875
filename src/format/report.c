#include "format/report.h"

#include "format/folded.h"
#include "format/html.h"
#include "format/output.h"
#include "format/pprof.h"
#include "format/text_tree.h"
#include "format/trace.h"
#include "model/excerpt.h"

static void write_selected_pprof(const struct report *report, FILE *out);

static const struct {
	const char *name, *suffix;
	void (*write)(const struct report *report, FILE *out);
} formats[REPORT_FORMAT_COUNT] = {
	[REPORT_TREE] = { "tree", ".txt", text_tree_write },
	[REPORT_FOLDED] = { "folded", ".folded", folded_write },
	[REPORT_HTML] = { "html", ".html", html_write },
	[REPORT_PPROF] = { "pprof", ".pb.gz", write_selected_pprof },
	[REPORT_TRACE] = { "trace", ".json", trace_write },
};

static void write_selected_pprof(const struct report *report, FILE *out)
{
	unsigned int style = report->old ? SELECTION_COMPARED : 0;
	struct profile *profile = excerpt_of(report->profile, &report->settings, style);
	struct profile *old =
		report->old ? excerpt_of(report->old, &report->settings, style) : NULL;

	pprof_write(profile, old, NULL, out);
	profile_free(old);
	profile_free(profile);
}

const char *report_format_name(enum report_format format)
{
	return formats[format].name;
}

const char *report_format_suffix(enum report_format format)
{
	return formats[format].suffix;
}

void report_write(const struct report *report, enum report_format format, FILE *out)
{
	formats[format].write(report, out);
}

bool report_save(const struct report *report, enum report_format format, const char *path,
		 struct error *err)
{
	struct output output;

	if (!output_open(&output, path, err))
		return false;
	report_write(report, format, output.stream);
	return output_commit(&output, err);
}
