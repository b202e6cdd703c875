/*
 * What a Java thread waits for: a monitor, a lock or other synchronizer of java.util.concurrent,
 * another thread, or time. The futex does not tell, since each thread sleeps on one of its own.
 */
#pragma once

#include "stack/java/containers.h"
#include "stack/java/identity.h"
#include "stack/target.h"

/* Zeroed, then java_waits_open(). */
struct java_waits {
	struct java_threads *threads;
	/* Of java.lang.Thread. From 19 the status is in a second object, which `fields` leads to.
	 */
	uint32_t blocker_field, fields_field, status_field;
	uint32_t waiter_field; /* of java.lang.VirtualThread; 0 until one is blocked */
	struct java_identities identities;
	struct java_containers containers;

	/* For one round. */
	struct hash classes;		 /* of the objects that threads are parked on */
	struct hash owners;		 /* by monitor */
	java_object_vec virtual_threads; /* listed when a monitor's owner is first missed */
};

void java_waits_open(struct java_waits *waits, struct java_threads *threads);
void java_waits_close(struct java_waits *waits);
void java_waits_begin(struct java_waits *waits);

/* Leaves `reading` as it is unless the thread waits in Java's own terms. */
void java_waits_read(struct java_waits *waits, const struct waiter *waiter,
		     struct wait_reading *reading);

/* Why a virtual thread is unmounted. */
enum java_parking {
	JAVA_READY, /* it waits for a carrier */
	JAVA_PARKED,
	JAVA_IN_WAIT,
	JAVA_BLOCKED,
};

/* Sets `kind` and `wait_id`, given the stack. Only what threads queue for has an id. */
void java_waits_read_parked(struct java_waits *waits, uint64_t thread, enum java_parking parking,
			    struct parked *parked);
