/*
 * Finds the parked greenlets of gevent and eventlet. Nothing lists them but the garbage collector,
 * among all other objects, so they are sought seldom and remembered. The owner sets `heap`.
 */
#pragma once

#include "stack/python/parked.h"

enum {
	PYTHON_GENERATIONS = 4, /* the last is that of gc.freeze() */
};

struct python_greenlets {
	struct python_heap *heap;
	struct hash known; /* addresses */
	uint64_t next_search_ns[PYTHON_GENERATIONS];
	/* Where the top frame lies, once one has been seen: in the object, or in its C++ part. */
	int32_t frame_offset;
	bool frame_is_apart;
};

void python_greenlets_list(struct python_greenlets *greenlets, uint64_t interp,
			   python_waiter_vec *waiters);
void python_greenlets_free(struct python_greenlets *greenlets);
