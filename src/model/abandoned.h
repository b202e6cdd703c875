/* Finds, from their start times alone, threads that leaked before watching began. */
#pragma once

#include "model/thread.h"

/* Like threads that were born one after another, and have slept ever since. A zeroed one is none.
 */
struct abandoned {
	int64_t count;
	uint64_t first_ns, last_ns; /* their births */
	char name[64];		    /* with digits folded */
	bool own_pools;		    /* their names number a new pool for each few of them */
};

/* The largest such group of at least `fewest` threads. `list` may be NULL. */
struct abandoned abandoned_find(const struct thread_list *list, int64_t fewest, uint64_t now_ns);

/* Whether a name, with '#' for the numbers that differ, is that of many executors' threads. */
bool abandoned_name_has_many_pools(const char *name);
