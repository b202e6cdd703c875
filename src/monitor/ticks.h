/* When to sample, and into what: the live profile, the recording, the clock and the budget. */
#pragma once

#include "monitor/internal.h"

struct ticks *ticks_new(void);
void ticks_free(struct ticks *ticks);

/* Takes a tick if one is due. Returns when the next is. */
uint64_t ticks_run(struct monitor *monitor);
/* Brings the live thread list and the profiles' notes up to date. */
void ticks_publish(struct monitor *monitor);
/* Starts the live profile afresh. */
void ticks_reset(struct monitor *monitor);

/* With the lock held: whether this is the process that is sampled live. */
bool ticks_is_live(const struct monitor *monitor, const struct tracked *tracked);
/* Once sampling has begun: see sampler_lists_by_process(). */
bool ticks_lists_by_process(const struct monitor *monitor);
