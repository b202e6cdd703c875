/* Follows Go's runtime from a thread's own stack to the goroutine's that it left, and back. */
#pragma once

#include "stack/step.h"

/* What one step leaves for a later one of the same walk. Zero it to start with. */
struct go_walk {
	uint64_t serial;
	uint64_t thread_sp; /* of the next callback from C into Go, going outward */
};

/* For the rules of kind RULE_GO_*. */
enum step go_step(struct go_walk *notes, struct walk *walk, const struct rule *rule);
