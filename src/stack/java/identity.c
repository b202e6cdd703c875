#include "stack/java/identity.h"

#include <stdlib.h>

#include "util/alloc.h"

enum {
	SPARE_ENTRIES = 4096,
};

#define NO_ADDRESS (UINT64_C(1) << 63)

/* An object as it was last seen. */
struct identity {
	uint64_t id, address, class;
	uint64_t round;
	uint32_t collections;
};

void java_identities_free(struct java_identities *identities)
{
	hash_free(&identities->by_address, free);
	hash_free(&identities->by_waiter, free);
}

static bool drop_unused(void *item, void *context)
{
	const struct java_identities *identities = context;

	if (((struct identity *)item)->round > identities->pruned_round)
		return false;
	free(item);
	return true;
}

static void prune(struct java_identities *identities)
{
	if (identities->by_address.count + identities->by_waiter.count <
		    identities->kept + identities->kept / 2 + SPARE_ENTRIES ||
	    identities->round <= identities->pruned_round + 1)
		return;
	hash_remove_if(&identities->by_address, drop_unused, identities);
	hash_remove_if(&identities->by_waiter, drop_unused, identities);
	identities->kept = identities->by_address.count + identities->by_waiter.count;
	identities->pruned_round = identities->round - 1;
}

static void store(struct hash *table, uint64_t key, const struct identity *identity)
{
	struct identity *entry = hash_get(table, key);

	if (!entry) {
		entry = xmalloc(sizeof(*entry));
		hash_put(table, key, entry);
	}
	*entry = *identity;
}

/* The id of the object that this waiter was last on, if that can have moved here; or 0. */
static uint64_t take_moved(struct java_identities *identities, const struct java_heap *heap,
			   const struct identity *now, uint64_t waiter)
{
	const struct identity *last = hash_get(&identities->by_waiter, waiter);
	const struct identity *old = last ? hash_get(&identities->by_address, last->address) : NULL;
	/* These two count a collection when it begins, and move objects at any time after that. */
	bool is_concurrent = heap->shenandoah || heap->zgc.bad_mask_at;

	if (!old || old->id != last->id || old->class != now->class || old->round == now->round ||
	    (old->collections == now->collections && !is_concurrent))
		return 0;
	free(hash_take(&identities->by_address, last->address));
	return last->id;
}

uint64_t java_identity_of(struct java_identities *identities, const struct java_heap *heap,
			  uint64_t object, uint64_t waiter)
{
	const struct java_vm *vm = heap->vm;
	uint64_t collector = memory_u64(vm->memory, vm->layout.collector_at);
	struct identity now = {
		.address = object,
		.class = java_heap_class_of(heap, object),
		.round = identities->round,
		.collections = memory_u32(vm->memory, collector + vm->layout.collection_count),
	};

	prune(identities);

	const struct identity *known = hash_get(&identities->by_address, object);

	now.id = known && known->class == now.class ? known->id
						    : take_moved(identities, heap, &now, waiter);
	if (!now.id)
		now.id = NO_ADDRESS | ++identities->last_id;
	store(&identities->by_address, object, &now);
	store(&identities->by_waiter, waiter, &now);
	return now.id;
}
