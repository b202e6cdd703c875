/*
 * Ids for the objects that threads are parked on. An address will not do, since the collector moves
 * objects. A move is recognised by its waiters: after a collection, a thread that stands in the
 * same calls as before, on an object of the same class, is taken to wait for the same object.
 */
#pragma once

#include "stack/java/heap.h"
#include "util/hash.h"

/* Zeroed, it is empty. It owns its entries, and drops those that have not been asked for lately. */
struct java_identities {
	struct hash by_address, by_waiter;
	uint64_t last_id;
	uint64_t round; /* the owner raises it whenever memory is read afresh */
	uint64_t pruned_round;
	size_t kept; /* entries that the last pruning left */
};

/*
 * Never 0, and never a valid address. `waiter` is any number that stands for one thread in one
 * stack. Within a round, two ids are equal only if the objects are.
 */
uint64_t java_identity_of(struct java_identities *identities, const struct java_heap *heap,
			  uint64_t object, uint64_t waiter);
void java_identities_free(struct java_identities *identities);
