/*
 * Durations in the log-linear buckets that BPF fills: eight to each doubling, so that the middle
 * of a bucket is within 6.25% of all that is in it. A zeroed histogram is empty.
 */
#pragma once

#include <stdint.h>

#include "bpf/abi.h"

struct histogram {
	uint64_t count;
	uint64_t sum_ns;
	uint64_t max_ns;
	uint64_t buckets[ABI_BUCKETS];
};

void histogram_add(struct histogram *histogram, uint64_t ns, uint64_t count);
/* `more` may be NULL. */
void histogram_merge(struct histogram *sum, const struct histogram *more);
/* `fraction` is 0.5 for the median. -1 for an empty histogram, or for NULL. */
int64_t histogram_percentile(const struct histogram *histogram, double fraction);
/* The smallest duration in a bucket; that of the next is its end. */
uint64_t histogram_bucket_start(unsigned int bucket);
uint64_t histogram_bucket_middle(unsigned int bucket);
