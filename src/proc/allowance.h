/* Keeps costly reads of /proc to a share of the time, but lets a few come at once. */
#pragma once

#include <stdbool.h>

#include "util/clock.h"
#include "util/macros.h"

struct allowance {
	uint64_t share;	   /* work may take one part in so many */
	uint64_t burst_ns; /* of CPU time */
	uint64_t paid_ns;  /* when the work done so far will have been made up for */
	uint64_t began_ns;
};

static inline bool allowance_has_room(const struct allowance *allowance)
{
	return allowance->paid_ns <= clock_now() + allowance->share * allowance->burst_ns;
}

static inline void allowance_begin(struct allowance *allowance)
{
	allowance->began_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
}

static inline void allowance_end(struct allowance *allowance)
{
	uint64_t cost_ns = clock_read(CLOCK_THREAD_CPUTIME_ID) - allowance->began_ns;
	uint64_t now = clock_now();

	allowance->paid_ns = MAX(allowance->paid_ns, now) + allowance->share * cost_ns;
}
