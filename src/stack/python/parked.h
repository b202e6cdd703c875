/*
 * Stacks that have no thread. The interpreter runs on while they are read, so each is read twice,
 * and one that moved meanwhile is left out. A zeroed struct is empty.
 */
#pragma once

#include "stack/python/frames.h"
#include "stack/target.h"

/* Appends the frames of a greenlet or task; false unless it is waiting. */
typedef bool python_parked_read_fn(void *reader, uint64_t object, struct python_frames *frames);

struct python_waiter {
	python_parked_read_fn *read;
	void *reader;
	uint64_t object;
	const char *name; /* interned */
	uint64_t first_reading;
};

typedef VEC(struct python_waiter) python_waiter_vec;

enum {
	PYTHON_MOST_WAITERS = 1 << 17,
};

void python_parked_visit(python_waiter_vec *waiters, struct python_codes *codes,
			 struct python_heap *heap, parked_fn *visit, void *context);
