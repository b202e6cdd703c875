/* When to sample at the full rate, and for whom: the clock, the budget, and the consumers. */
#pragma once

#include "monitor/sampling.h"
#include "monitor/tick_job.h"

enum consumer {
	CONSUMER_LIVE,
	CONSUMER_RECORDING,
	CONSUMERS,
};

struct ticks;

struct ticks *ticks_new(const struct parts *parts, struct processes *processes,
			struct inspector *inspector, struct details *details);
void ticks_free(struct ticks *ticks);

/* Starts one afresh; with `focus` NULL, drops it. */
void ticks_set(struct ticks *ticks, enum consumer consumer, const struct focus *focus,
	       uint64_t duration_ns);
/* NULL where there is none. */
struct sampling *ticks_sampling(const struct ticks *ticks, enum consumer consumer);
bool ticks_cover(const struct ticks *ticks, const struct tracked *tracked);

/* Posts a tick if one is due. Returns when the next is. */
uint64_t ticks_run(struct ticks *ticks);
/* Whether a tick is with the reader. */
bool ticks_are_busy(const struct ticks *ticks);
/* Asks for the notes of the recording as they stand now. */
void ticks_annotate(struct ticks *ticks);
/* Returns the source_news since the last call. */
unsigned int ticks_take_news(struct ticks *ticks);
