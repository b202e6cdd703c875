/* When to sample: the clock, the budget, and the end of a recording. */
#pragma once

#include "monitor/internal.h"

struct ticks *ticks_new(void);
void ticks_free(struct ticks *ticks);

/* Takes a tick if one is due. Returns when the next is. */
uint64_t ticks_run(struct monitor *monitor);
/* Brings the live thread list and the profiles' notes up to date. */
void ticks_publish(struct monitor *monitor);
