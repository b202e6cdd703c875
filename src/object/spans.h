/* Ranges of addresses, sorted for look-up, each with a number that its owner gives meaning to. */
#pragma once

#include <stdint.h>

#include "util/vec.h"

struct span {
	uint64_t start;
	uint32_t size;
	uint32_t value;
};

typedef VEC(struct span) span_vec;

/* Passes over a range that is absurd, and any beyond some millions. */
void spans_add(span_vec *spans, uint64_t start, uint64_t size, uint32_t value);
void spans_sort(span_vec *spans);
/* The innermost span that holds the address, or NULL. An empty one holds only its start. */
const struct span *spans_find(const span_vec *spans, uint64_t address);
