/* Folded stacks, "outer;inner;leaf COUNT", as flame graph tools use. Nothing here is owned. */
#pragma once

#include "format/input.h"
#include "format/report.h"

/* `value` is NULL or "samples"; or "old" or "new", for a file with two counts on each line. */
bool folded_read(struct input *input, struct profile *profile, const char *value);
/* A diff has two counts on each line, the old and the new. */
void folded_write(const struct report *report, FILE *out);
