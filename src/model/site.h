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
	uint64_t reused; /* ended threads whose stack a later one took, so they were joined */
	double rate;	 /* spawns a second over the last refresh */
	/* Since watching began, and shared with its copies; NULL while empty. */
	const struct histogram *latency, *lifetime;

	struct window *window;
	struct tally windowed; /* how much of `total` the window has been given */
	struct tally marked;   /* `windowed` at the last regular refresh */
	uint32_t name_votes;
	struct site_trend *trend; /* for findings; released with free() */
};

/*
 * The stack by which a site is known. Where there are managed frames it holds those alone, one to
 * a location: a runtime reaches the same line by other native paths as it compiles and inlines.
 * Unless `may_add`, NULL for one that the pool does not hold.
 */
const struct stack *site_stack(struct stack_pool *pool, const struct location *const *at,
			       size_t depth, bool may_add);

struct site *site_new(const struct location *start, const struct stack *stack);
void site_free(struct site *site);

/* Takes in the name that one of its threads went by. */
void site_note_name(struct site *site, const char *name);
/* Brings `recent` up to date with `total`. `since_ns` is where the window starts. */
void site_advance(struct site *site, uint64_t now_ns, uint64_t since_ns);
