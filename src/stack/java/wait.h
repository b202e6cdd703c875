/*
 * What a Java thread waits for: a monitor, a lock or other synchronizer of java.util.concurrent,
 * another thread, or time. The futex does not tell, since each thread sleeps on one of its own.
 */
#pragma once

#include "stack/java/identity.h"
#include "stack/java/threads.h"
#include "stack/target.h"

/* Zeroed, then java_waits_open(). */
struct java_waits {
	struct java_threads *threads;
	/* Of java.lang.Thread. From 19 the status is in a second object, which `fields` leads to.
	 */
	uint32_t blocker_field, fields_field, status_field;
	struct java_identities identities;

	/* For one round. */
	struct hash classes; /* of the objects that threads are parked on */
	struct hash owners;  /* by monitor */
};

void java_waits_open(struct java_waits *waits, struct java_threads *threads);
void java_waits_close(struct java_waits *waits);
void java_waits_begin(struct java_waits *waits);

/* Leaves `reading` as it is unless the thread waits in Java's own terms. */
void java_waits_read(struct java_waits *waits, const struct waiter *waiter,
		     struct wait_reading *reading);
