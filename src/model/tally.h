/* Counts of what became of thread creations, for a process, a site or the whole scope. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	TALLY_FIELDS = 10,
};

struct tally {
	union {
		uint64_t fields[TALLY_FIELDS];
		struct {
			uint64_t spawned, exited, failed;
			uint64_t short_lived; /* ended within 1 s, and not with the whole process */
			uint64_t timed;	      /* of `spawned`, those whose latency is known */
			uint64_t new_stacks;  /* of `timed`, those that mapped a new stack */
			uint64_t slow;	      /* of `timed`, those over 1 ms; their time went to: */
			uint64_t slow_cpu_ns, slow_memory_ns, slow_lock_ns;
		};
	};
};

void tally_add(struct tally *sum, const struct tally *more);
/* Stops at 0. */
void tally_subtract(struct tally *sum, const struct tally *less);
bool tally_is_empty(const struct tally *tally);
