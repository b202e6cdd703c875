/* Evaluates the DWARF expressions of unwind rules, in the frame that a walk has reached. */
#pragma once

#include "object/rule.h"
#include "stack/walk.h"

/* What the expression computes. False if it is unsound, or needs what is not known. */
bool expression_compute(struct walk *walk, const struct expression *expression, uint64_t cfa,
			uint64_t *result);
/* The value of the register whose whereabouts the expression gives. */
bool expression_fetch(struct walk *walk, const struct expression *expression, uint64_t cfa,
		      uint64_t *value);
