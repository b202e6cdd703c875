/* The process table, printed. A failure to write shows in ferror(out). */
#pragma once

#include <stdio.h>

#include "model/column.h"

struct table_style {
	int width;
	bool color; /* with the escape codes of an ANSI terminal */
};

/* As on the screen, followed by every finding in full and a blank line. */
void table_write_text(FILE *out, const struct column_view *view, struct table_style style);
/* One object and a newline. */
void table_write_json(FILE *out, const struct column_view *view);
/* The text exposition format: totals, and series for a bounded number of processes. */
void table_write_prometheus(FILE *out, const struct table *table);
