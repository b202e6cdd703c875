/*
 * The process that is open: a copy of all that its tabs show, taken at each refresh, so that they
 * need no lock, can be frozen, and outlast the process's row. It owns the copy.
 */
#pragma once

#include "ui/feed.h"
#include "ui/samples.h"

struct subject {
	struct process *process;
	struct table table; /* its figures and notices, without the processes */

	const char *unsampled; /* why there is no sampling, interned; or NULL */
	struct samples *samples;
	uint64_t sampled_ns;
	VEC(struct thread) threads;

	/* The rest is for subject.c. */
	struct stack_pool stacks;
	uint64_t sampling_started_ns, names;
	VEC(struct mirrored) mirror;
};

/* Takes the process's row, if it is still there. A zeroed subject gets its first one this way. */
void subject_take_row(struct subject *subject, struct feed *feed, uint64_t process_id);
void subject_take_samples(struct subject *subject, struct monitor *monitor);
void subject_free(struct subject *subject);
