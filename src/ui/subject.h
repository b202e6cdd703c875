/*
 * The process that is open, and what has been sampled of it. It keeps a copy of the process's row,
 * so that the tabs outlast that row.
 */
#pragma once

#include "model/source.h"
#include "ui/samples.h"

struct subject {
	struct focus focus;
	struct process *process;   /* owned */
	const struct table *table; /* held: the snapshot on the screen */

	const char *unsampled; /* why there is no sampling, interned; or NULL */
	struct samples *samples;
	uint64_t names; /* the location_generation() that `samples` was last seen with */
};

/* Takes the row from a snapshot, if it is there. A subject with only a focus gets its first. */
void subject_take_row(struct subject *subject, const struct table *table);
void subject_take_samples(struct subject *subject, struct source *source);
void subject_free(struct subject *subject);
