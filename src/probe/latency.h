/* The probes in pthread_create: one pair for each file that holds it, or for each file and process.
 */
#pragma once

#include "probe/spawns.h"

enum {
	LATENCY_EVERYONE = -1,
};

/* Where a pair goes. */
struct latency_place {
	int fd; /* of the file; stays the caller's */
	uint64_t offset;
	pid_t pid; /* or LATENCY_EVERYONE */
	pid_t tid; /* a live thread of `pid`: the kernel ties the probe to it */
};

struct latency;

struct latency *latency_new(struct spawns *spawns);
/* Removes every probe, which takes the kernel some tens of milliseconds for each. */
void latency_free(struct latency *latency);

/* Does nothing where they are already. */
bool latency_plant(struct latency *latency, const struct latency_place *place, struct error *err);
bool latency_has_own(const struct latency *latency, pid_t pid);
/* Removes the probes that were planted for this process alone. */
void latency_remove(struct latency *latency, pid_t pid);
size_t latency_count(const struct latency *latency);
