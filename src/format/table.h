/* A snapshot's process table, printed. A failure to write shows in ferror(out). */
#pragma once

#include <stdio.h>

#include "format/json_writer.h"
#include "model/column.h"
#include "model/settings.h"

struct table_style {
	int width;
	bool color; /* with the escape codes of an ANSI terminal */
};

/* As on the screen, followed by every finding in full and a blank line. */
void table_write_text(FILE *out, const struct column_view *view, struct table_style style);
/* Made safe to print, and wrapped. */
void table_write_paragraph(FILE *out, const char *sentences, int indent, int width);
/* After a blank line: the finding's line, evidence and remedy. */
void table_write_finding(FILE *out, const char *subject, const struct finding *finding,
			 struct table_style style);
/* The same for a process's findings of one kind, or with FINDING_COUNT of all. Returns how many. */
size_t table_write_findings(FILE *out, const struct process *process, enum finding_id id,
			    struct table_style style);
/* One object and a newline. */
void table_write_json(FILE *out, const struct column_view *view);
/* The same, where `more` adds members to the object of each process. */
typedef void table_json_fn(struct json_writer *json, const struct process *process,
			   const struct column_view *view);
void table_write_json_with(FILE *out, const struct column_view *view, table_json_fn *more);
/* The text exposition format: totals, and series for a bounded number of processes. */
void table_write_prometheus(FILE *out, const struct table *table);
