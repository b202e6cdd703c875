/*
 * The distinct paths that some settings select, each with its count in a profile and in an older
 * one. The caller owns the struct, which owns the rest.
 */
#pragma once

#include "model/selection.h"

struct counted_path {
	struct path path;
	uint64_t count, old_count;
};

/* A zeroed one is empty. */
struct paths {
	VEC(struct counted_path *) all; /* in the order in which they were met */
	struct hash index;
	struct arena storage;
};

/* Returns the record that took the sample's count. */
struct counted_path *paths_add(struct paths *paths, const struct selection *selection,
			       const struct sample *sample, struct path path, bool old);
void paths_free(struct paths *paths);
