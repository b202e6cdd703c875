/*
 * A place that creates threads: one start function and one stack of the creator.
 * A process owns its sites. Their stacks and strings outlive it.
 */
#pragma once

#include "model/histogram.h"
#include "model/stack.h"
#include "model/tally.h"

struct site {
	const struct location *start; /* the routine given to pthread_create; NULL if unseen */
	const struct stack *stack;    /* may be empty */
	const char *thread_name;      /* digits folded where they differ; NULL until one is seen */
	int64_t stack_size;	      /* bytes; -1 where unknown */
	int error;		      /* errno of the latest failure, or 0 */
	bool estimated;		      /* the figures are scaled from sampled creations */

	struct tally total;  /* since watching began */
	struct tally recent; /* within the window */
	uint64_t alive;
	double rate;		    /* spawns a second over the last refresh */
	struct histogram *latency;  /* since watching began; NULL while empty */
	struct histogram *lifetime; /* the same */

	struct window *window;
	struct site_trend *trend; /* for findings; released with free() */
};
