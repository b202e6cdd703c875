/*
 * Reads profiles: pprof or folded stacks, compressed or not, ours or another tool's. Each function
 * gives a profile that the caller frees, or NULL.
 */
#pragma once

#include <stdio.h>

#include "model/profile.h"
#include "util/error.h"

/* Merges the files, of which there is at least one. "-" is standard input. */
struct profile *load_profiles(const char *const *paths, size_t count, struct error *err);
/* The same, with the value that --value names; NULL for each file's default. */
struct profile *load_value(const char *const *paths, size_t count, const char *value,
			   struct error *err);
/* Fails unless the two count the same thing, so that they can be merged or compared. */
bool load_check_alike(const struct profile *first, const char *first_name,
		      const struct profile *second, const char *second_name, struct error *err);
/* `name` is for messages. */
struct profile *load_stream(FILE *stream, const char *name, struct error *err);
/* Quickly: the description and `total` are there, but the samples may not be. */
struct profile *load_summary(const char *path, struct error *err);
