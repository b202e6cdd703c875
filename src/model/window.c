#include "model/window.h"

#include <stdlib.h>

#include "util/alloc.h"

enum {
	HISTOGRAMS = 2,
};

struct entry {
	uint16_t histogram, bucket;
	uint32_t count;
};

struct slice {
	struct slice *newer;
	uint64_t time_ns;
	struct tally tally;
	uint64_t sum_ns[HISTOGRAMS], max_ns[HISTOGRAMS];
	size_t entry_count;
	struct entry entries[];
};

struct window {
	struct slice *oldest, *newest;
};

static struct histogram *histogram_in(const struct window_sums *sums, unsigned int which)
{
	return which ? sums->lifetime : sums->latency;
}

static struct slice *slice_of(const struct window_sums *more, uint64_t now_ns)
{
	struct slice *slice =
		xcalloc(1, sizeof(*slice) + HISTOGRAMS * ABI_BUCKETS * sizeof(struct entry));

	slice->time_ns = now_ns;
	slice->tally = *more->tally;
	for (unsigned int which = 0; which < HISTOGRAMS; which++) {
		const struct histogram *histogram = histogram_in(more, which);

		if (!histogram)
			continue;
		slice->sum_ns[which] = histogram->sum_ns;
		slice->max_ns[which] = histogram->max_ns;
		for (unsigned int i = 0; i < ABI_BUCKETS; i++)
			if (histogram->buckets[i])
				slice->entries[slice->entry_count++] =
					(struct entry){ which, i, histogram->buckets[i] };
	}
	return xreallocarray(slice, 1, sizeof(*slice) + slice->entry_count * sizeof(struct entry));
}

/* `sign` is 1 or -1. */
static void apply(const struct window_sums *sums, const struct slice *slice, int64_t sign)
{
	(sign > 0 ? tally_add : tally_subtract)(sums->tally, &slice->tally);
	for (unsigned int which = 0; which < HISTOGRAMS; which++) {
		struct histogram *histogram = histogram_in(sums, which);

		if (!histogram)
			continue;
		histogram->sum_ns += sign * slice->sum_ns[which];
		histogram->max_ns = MAX(histogram->max_ns, slice->max_ns[which]);
		for (size_t i = 0; i < slice->entry_count; i++) {
			const struct entry *entry = &slice->entries[i];

			if (entry->histogram != which)
				continue;
			histogram->buckets[entry->bucket] += sign * entry->count;
			histogram->count += sign * entry->count;
		}
	}
}

static void find_maxima(const struct window *window, const struct window_sums *sums)
{
	for (unsigned int which = 0; which < HISTOGRAMS; which++) {
		struct histogram *histogram = histogram_in(sums, which);

		if (!histogram)
			continue;
		histogram->max_ns = 0;
		for (const struct slice *slice = window->oldest; slice; slice = slice->newer)
			histogram->max_ns = MAX(histogram->max_ns, slice->max_ns[which]);
	}
}

static void expire(struct window *window, const struct window_sums *sums, uint64_t since_ns)
{
	if (!window || !window->oldest || window->oldest->time_ns > since_ns)
		return;
	while (window->oldest && window->oldest->time_ns <= since_ns) {
		struct slice *slice = window->oldest;

		apply(sums, slice, -1);
		window->oldest = slice->newer;
		free(slice);
	}
	find_maxima(window, sums);
}

static bool is_empty(const struct window_sums *sums)
{
	return tally_is_empty(sums->tally) && !(sums->latency && sums->latency->count) &&
	       !(sums->lifetime && sums->lifetime->count);
}

void window_advance(struct window **window, const struct window_sums *sums,
		    const struct window_sums *more, uint64_t now_ns, uint64_t since_ns)
{
	expire(*window, sums, since_ns);
	if (is_empty(more))
		return;

	struct slice *slice = slice_of(more, now_ns);

	apply(sums, slice, 1);
	if (!since_ns) {
		free(slice);
		return;
	}
	if (!*window)
		*window = xcalloc(1, sizeof(**window));
	if ((*window)->oldest)
		(*window)->newest->newer = slice;
	else
		(*window)->oldest = slice;
	(*window)->newest = slice;
}

void window_free(struct window *window)
{
	while (window && window->oldest) {
		struct slice *slice = window->oldest;

		window->oldest = slice->newer;
		free(slice);
	}
	free(window);
}
