/*
 * Finds the right spelling that is nearest to a wrong one. It keeps the pointers that it is given.
 */
#pragma once

#include <stddef.h>

/* Set `typed`, zero the rest, and offer each right spelling. */
struct spelling {
	const char *typed;
	const char *nearest; /* NULL while none is near enough to suggest */
	size_t distance;
};

void spelling_offer(struct spelling *spelling, const char *right);
