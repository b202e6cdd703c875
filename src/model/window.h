/*
 * What was added to some sums at each refresh, so that it can be taken out again when it leaves
 * the window. Only refreshes in which something happened take memory. NULL is an empty window.
 */
#pragma once

#include "model/histogram.h"
#include "model/tally.h"

struct window;

/* The sums, or an amount to add to them. Either histogram may be NULL. */
struct window_sums {
	struct tally *tally;
	struct histogram *latency, *lifetime;
};

/*
 * Adds `more` to `sums`, and takes out what was added at or before `since_ns`. With `since_ns` 0
 * nothing ever leaves, and nothing is remembered.
 */
void window_advance(struct window **window, const struct window_sums *sums,
		    const struct window_sums *more, uint64_t now_ns, uint64_t since_ns);
void window_free(struct window *window);
