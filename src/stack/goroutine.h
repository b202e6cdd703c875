/* Follows Go's runtime from a thread's own stack to the goroutine's that it left, and back. */
#pragma once

#include "stack/step.h"

/* For the rules of kind RULE_GO_*. */
enum step goroutine_step(struct walk *walk, const struct rule *rule);
