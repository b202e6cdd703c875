/*
 * The directory of saved profiles. Everywhere `directory` is the one that the settings name, or
 * NULL for the calling user's $XDG_STATE_HOME/threadtop/profiles. The caller owns all results.
 */
#pragma once

#include "format/output.h"
#include "model/profile.h"

/* Strings are interned, NULL where unknown, and not safe to print. */
struct store_entry {
	const char *path;
	const char *problem; /* why it cannot be read, or NULL */
	const char *host, *command;
	uint64_t collected_ns; /* since 1970; the file's time where it does not say */
	uint64_t duration_ns;  /* 0 where unknown */
	uint64_t samples;
	uint64_t bytes;
};

typedef VEC(struct store_entry) store_entry_vec;

/* Newest first. A directory that does not exist yet is empty. Release with vec_free(). */
bool store_list(const char *directory, store_entry_vec *entries, struct error *err);
bool store_delete(const struct store_entry *entry, struct error *err);

/* Before recording: makes the directory, and opens a new file whose name includes `subject`. */
bool store_open(struct output *output, const char *directory, const char *subject,
		struct error *err);
/*
 * After recording: writes every frame and label to an output from store_open() or output_open(),
 * and commits it. Returns the file's path, interned, or NULL; then `err` may name a temporary
 * directory where it was saved instead. `rules` may be NULL.
 */
struct category_rules;
const char *store_save(struct output *output, const struct profile *profile,
		       struct category_rules *rules, struct error *err);
