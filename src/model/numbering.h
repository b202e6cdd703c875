/*
 * Gives keys the numbers 0, 1, 2... in the order in which they are met. The caller owns the table.
 */
#pragma once

#include "util/hash.h"

/* A key is new if this raises table->count. */
static inline uint32_t numbering_of(struct hash *table, uint64_t key)
{
	uintptr_t known = (uintptr_t)hash_get(table, key);

	if (!known) {
		known = table->count + 1;
		hash_add(table, key, (void *)known);
	}
	return known - 1;
}
