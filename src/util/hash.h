/*
 * A hash table from 64-bit keys to non-NULL pointers, which the caller owns. A zeroed one is empty.
 *
 * It is open-addressed, at 16 bytes a slot: profiles hold millions of entries, and the unwinder
 * looks one up for every frame. Where the real key is larger, use its hash as the key, with
 * hash_find() and hash_add().
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct hash_slot {
	uint64_t key;
	void *item;
};

struct hash {
	struct hash_slot *slots;
	size_t size, count;
};

void *hash_get(const struct hash *table, uint64_t key);
/* Returns the item that it replaced, or NULL. */
void *hash_put(struct hash *table, uint64_t key, void *item);
/* Returns the item that it removed, or NULL. */
void *hash_take(struct hash *table, uint64_t key);

typedef bool hash_match_fn(const void *item, const void *wanted);

void *hash_find(const struct hash *table, uint64_t key, hash_match_fn *match, const void *wanted);
/* Keeps other items of the same key. */
void hash_add(struct hash *table, uint64_t key, void *item);

/* Removes each item for which `drop` returns true; `drop` may free it. */
void hash_remove_if(struct hash *table, bool (*drop)(void *item, void *context), void *context);

/* Leaves the table empty and usable. `release` is called for each item, unless it is NULL. */
void hash_free(struct hash *table, void (*release)(void *item));

/* Visits each item in no order, through a declared pointer. The table must not change meanwhile. */
#define hash_each(item, table)                                                                     \
	for (size_t item##_slot = 0; ((item) = hash_next(table, &item##_slot));)
void *hash_next(const struct hash *table, size_t *slot);

uint64_t hash_bytes(const void *data, size_t size);

static inline uint64_t hash_mix(uint64_t seed, uint64_t value)
{
	__uint128_t wide = (__uint128_t)(seed ^ value ^ 0x2d358dccaa6c78a5) * 0x9e3779b97f4a7c15;

	return ((uint64_t)wide ^ (uint64_t)(wide >> 64)) + (seed << 7);
}
