/*
 * Tells what a sleeping Python thread waits for, and who holds it. The lock is found from the
 * futex, and what it serves as from the frames of the standard library. The owner fills in the
 * first three fields.
 */
#pragma once

#include "stack/python/dict.h"
#include "stack/python/holders.h"
#include "stack/target.h"

struct python_waits {
	struct python_threads *threads;
	struct python_codes *codes;
	struct python_holders holders;

	struct hash known; /* by thread: the objects behind its last wait */
	struct python_frames frames;
	struct python_hint lock_hint, ident_hint, owner_hint;
};

void python_waits_free(struct python_waits *waits);
void python_waits_read(struct python_waits *waits, const struct waiter *waiter,
		       struct wait_reading *reading);
