/* The pprof format, with the labels and comments of threadtop-profile(5). Nothing here is owned. */
#pragma once

#include "format/input.h"
#include "model/category.h"

/*
 * `value` names the one to read, or is NULL for the file's default.
 * With `summary_only`, the samples of a file of ours are not decoded, and a large one is not read
 * to its end; the profile has its description and `total`.
 */
bool pprof_read(struct input *input, struct profile *profile, const char *value, bool summary_only);

/* The counts of `old`, unless it is NULL, are written as negative. `rules` may be NULL. */
void pprof_write(const struct profile *profile, const struct profile *old,
		 struct category_rules *rules, FILE *out);
