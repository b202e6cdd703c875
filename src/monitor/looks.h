/*
 * The light look at every thread in scope, and the detectors of waiting that run on what it finds.
 * Looks come once a second, and four times a second while something is suspected, whatever the
 * refresh interval. A process that is being sampled at the full rate needs none.
 */
#pragma once

#include "monitor/ticks.h"

struct looks;

struct looks *looks_new(const struct parts *parts, struct processes *processes,
			struct inspector *inspector, struct ticks *ticks);
void looks_free(struct looks *looks);

/* Posts a look if one is due. Returns when the next is. */
uint64_t looks_run(struct looks *looks);
/* Forgets what the detectors have seen. */
void looks_reset(struct looks *looks);
/* Makes one due now. */
void looks_hurry(struct looks *looks);
/* How many have been carried through to the detectors. */
uint64_t looks_judged(const struct looks *looks);
/* Why threads cannot be looked at, translated; or NULL. */
const char *looks_failure(const struct looks *looks);
/* Makes the thread lists of the processes that are being sampled, without waiting for a look. */
void looks_publish_sampled(struct looks *looks);
