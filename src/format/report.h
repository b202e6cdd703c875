/* A profile, or the change between two, in a form to share. Nothing here is owned. */
#pragma once

#include <stdio.h>

#include "model/tree_settings.h"

enum report_format {
	REPORT_TREE,
	REPORT_FOLDED,
	REPORT_HTML,
	REPORT_PPROF,
	REPORT_TRACE,
	REPORT_FORMAT_COUNT,
};

struct report {
	const struct profile *profile;
	const struct profile *old; /* for a diff; else NULL */
	struct tree_settings settings;
	const char *path; /* of the one file that the profile came from; or NULL */
};

/* "tree", "folded", "html", "pprof", "trace" */
const char *report_format_name(enum report_format format);
/* ".txt", ".folded", ".html", ".pb.gz", ".json" */
const char *report_format_suffix(enum report_format format);

/* A failure to write shows in ferror(out). For the clipboard, use open_memstream(). */
void report_write(const struct report *report, enum report_format format, FILE *out);
/* The same, through format/output.h. */
bool report_save(const struct report *report, enum report_format format, const char *path,
		 struct error *err);
