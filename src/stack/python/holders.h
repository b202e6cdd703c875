/*
 * Infers who holds a threading.Lock, which keeps no owner: the thread that is inside a `with`
 * statement on it. The owner fills in the first field.
 */
#pragma once

#include "stack/python/frames.h"
#include "stack/python/threads.h"

struct python_holders {
	struct python_threads *threads;

	struct hash by_lock; /* thread states, as of the last search */
	uint64_t next_search_ns;
	uint64_t checked_lock, checked_round; /* the last holder that was found still in place */
	struct python_frames frames;
};

void python_holders_free(struct python_holders *holders);

/* The state of the one thread that seems to hold the lock in this round, or 0. */
uint64_t python_holder_find(struct python_holders *holders, uint64_t lock, uint64_t round);
