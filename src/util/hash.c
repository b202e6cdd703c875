#include "util/hash.h"

#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

static size_t home_of(const struct hash *table, uint64_t key)
{
	return hash_mix(0, key) & (table->size - 1);
}

static size_t after(const struct hash *table, size_t slot)
{
	return (slot + 1) & (table->size - 1);
}

static struct hash_slot *find_slot(const struct hash *table, uint64_t key, hash_match_fn *match,
				   const void *wanted)
{
	if (!table->count)
		return NULL;
	for (size_t i = home_of(table, key); table->slots[i].item; i = after(table, i)) {
		struct hash_slot *slot = &table->slots[i];

		if (slot->key == key && (!match || match(slot->item, wanted)))
			return slot;
	}
	return NULL;
}

static void place(struct hash *table, struct hash_slot entry)
{
	size_t i = home_of(table, entry.key);

	while (table->slots[i].item)
		i = after(table, i);
	table->slots[i] = entry;
	table->count++;
}

static void grow(struct hash *table)
{
	struct hash grown = { .size = table->size ? 2 * table->size : 8 };

	grown.slots = xcalloc(grown.size, sizeof(*grown.slots));
	for (size_t i = 0; i < table->size; i++)
		if (table->slots[i].item)
			place(&grown, table->slots[i]);
	free(table->slots);
	*table = grown;
}

/* Later entries of the run move back, so that no search stops early at the hole. */
static void vacate(struct hash *table, size_t hole)
{
	size_t mask = table->size - 1;

	for (size_t i = after(table, hole); table->slots[i].item; i = after(table, i)) {
		size_t home = home_of(table, table->slots[i].key);

		if (((i - home) & mask) >= ((i - hole) & mask)) {
			table->slots[hole] = table->slots[i];
			hole = i;
		}
	}
	table->slots[hole].item = NULL;
	table->count--;
}

void *hash_find(const struct hash *table, uint64_t key, hash_match_fn *match, const void *wanted)
{
	struct hash_slot *slot = find_slot(table, key, match, wanted);

	return slot ? slot->item : NULL;
}

void *hash_get(const struct hash *table, uint64_t key)
{
	return hash_find(table, key, NULL, NULL);
}

void hash_add(struct hash *table, uint64_t key, void *item)
{
	if (4 * (table->count + 1) > 3 * table->size)
		grow(table);
	place(table, (struct hash_slot){ key, item });
}

void *hash_put(struct hash *table, uint64_t key, void *item)
{
	struct hash_slot *slot = find_slot(table, key, NULL, NULL);
	void *old = slot ? slot->item : NULL;

	if (slot)
		slot->item = item;
	else
		hash_add(table, key, item);
	return old;
}

void *hash_take(struct hash *table, uint64_t key)
{
	struct hash_slot *slot = find_slot(table, key, NULL, NULL);
	void *item = slot ? slot->item : NULL;

	if (slot)
		vacate(table, slot - table->slots);
	return item;
}

void hash_remove_if(struct hash *table, bool (*drop)(void *item, void *context), void *context)
{
	size_t start = 0;

	if (!table->count)
		return;
	/* No run crosses an empty slot, so from one each item is met exactly once. */
	while (table->slots[start].item)
		start++;
	for (size_t i = after(table, start); i != start; i = after(table, i))
		while (table->slots[i].item && drop(table->slots[i].item, context))
			vacate(table, i);
}

void hash_free(struct hash *table, void (*release)(void *item))
{
	for (size_t i = 0; release && i < table->size; i++)
		if (table->slots[i].item)
			release(table->slots[i].item);
	free(table->slots);
	*table = (struct hash){ 0 };
}

void *hash_next(const struct hash *table, size_t *slot)
{
	while (*slot < table->size) {
		void *item = table->slots[(*slot)++].item;

		if (item)
			return item;
	}
	return NULL;
}

uint64_t hash_bytes(const void *data, size_t size)
{
	const char *bytes = data;
	uint64_t hash = size, word;

	for (; size >= sizeof(word); bytes += sizeof(word), size -= sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		hash = hash_mix(hash, word);
	}
	word = 0;
	if (size)
		memcpy(&word, bytes, size);
	return hash_mix(hash, word);
}
