#include "model/histogram.h"

#include <math.h>

#include "util/macros.h"

void histogram_add(struct histogram *histogram, uint64_t ns, uint64_t count)
{
	histogram->buckets[abi_bucket(ns)] += count;
	histogram->count += count;
	histogram->sum_ns += ns * count;
	histogram->max_ns = MAX(histogram->max_ns, ns);
}

void histogram_merge(struct histogram *sum, const struct histogram *more)
{
	if (!more)
		return;
	sum->count += more->count;
	sum->sum_ns += more->sum_ns;
	sum->max_ns = MAX(sum->max_ns, more->max_ns);
	for (size_t i = 0; i < ABI_BUCKETS; i++)
		sum->buckets[i] += more->buckets[i];
}

uint64_t histogram_bucket_start(unsigned int bucket)
{
	if (bucket < 16)
		return (uint64_t)bucket << 8;
	return (uint64_t)(8 + bucket % 8) << (7 + bucket / 8);
}

uint64_t histogram_bucket_middle(unsigned int bucket)
{
	return (histogram_bucket_start(bucket) + histogram_bucket_start(bucket + 1)) / 2;
}

int64_t histogram_percentile(const struct histogram *histogram, double fraction)
{
	if (!histogram || !histogram->count)
		return -1;

	uint64_t rank = MAX((uint64_t)ceil(fraction * (double)histogram->count), 1), seen = 0;

	for (unsigned int i = 0; rank < histogram->count && i < ABI_BUCKETS; i++) {
		seen += histogram->buckets[i];
		if (seen >= rank)
			return (int64_t)MIN(histogram_bucket_middle(i), histogram->max_ns);
	}
	return (int64_t)histogram->max_ns;
}
