/*
 * With several interpreters, a thread has a state in each, and one may have called into another.
 * Nor does a state's id tell whose it is: uWSGI's main thread makes the states of all the others.
 * So a thread's states are found, and ordered, by where they run on its C stack.
 */
#pragma once

#include "stack/python/frames.h"
#include "stack/python/threads.h"
#include "stack/walk.h"

enum {
	PYTHON_MOST_NESTED = 8,
};

struct python_nested {
	uint64_t state;
	uint64_t anchor; /* an address on the C stack, at its innermost run of the loop */
};

/* The states in which the thread has frames, innermost first. Returns how many. */
size_t python_nesting_find(struct python_threads *threads, struct walk *walk,
			   struct python_nested found[PYTHON_MOST_NESTED]);
