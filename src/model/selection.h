/*
 * Applies the tree settings to samples, for the tree and for every format: which are taken, and
 * the path of each. A selection owns its steps and paths, and keeps no pointer into a profile.
 */
#pragma once

#include "model/tree_settings.h"

/* A frame, or a heading such as a group. */
struct step {
	const char *name; /* interned; with --lines, "name (file:line)" */
	uint32_t name_id; /* steps of one name have one id, below the number of steps */
	/* NULL in a heading. The step stands for location->frames->at[nth]. */
	const struct location *location;
	const struct frame *frame;
	uint32_t nth;
};

/* Indexes of steps, from the root of the tree. */
struct path {
	const uint32_t *steps;
	uint32_t length;   /* at least 1 */
	uint32_t headings; /* those that come before the frames */
};

enum selection_style {
	SELECTION_TRANSLATED = 1 << 0, /* headings are for people */
	SELECTION_COMPARED = 1 << 1,   /* they leave out PIDs, which differ from run to run */
	SELECTION_ACTIVITIES = 1 << 2, /* visited samples have the labels of selection_classify() */
};

struct selection;

struct selection *selection_new(const struct tree_settings *settings, unsigned int style);
void selection_free(struct selection *selection);

/*
 * Calls `visit` for each selected sample, with a copy whose `count` is that within the period; its
 * `runs` are all of the sample's. Paths hold until the selection is freed.
 */
typedef void selection_visit_fn(const struct sample *sample, struct path path, void *context);
void selection_each(struct selection *selection, const struct profile *profile,
		    selection_visit_fn *visit, void *context);

/*
 * A sample's activity and kind of wait, once the rules have seen its stack. Where its file has no
 * activities, only idleness and the GIL or GVL can be told; the rest is ACTIVITY_UNKNOWN.
 */
struct idle_answer selection_classify(struct idle_rules *rules, const struct sample *sample);

/* The array moves when selection_each() goes on. `count` may be NULL. */
const struct step *selection_steps(const struct selection *selection, size_t *count);

uint64_t path_hash(const struct step *steps, struct path path);
/* Whether they are spelt the same. */
bool path_equal(const struct step *steps, struct path a, struct path b);
