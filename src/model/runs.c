/*
 * The time in a profile: when each of its samples was counted. A sample's runs never overlap and
 * are kept in order; where threads that were folded together overlap, their numbers add up.
 */
#include <assert.h>
#include <string.h>

#include "model/profile.h"

/* Appends a run that starts no earlier than the last one ends. */
static void append(run_vec *runs, struct run run)
{
	struct run *last = runs->count ? &runs->at[runs->count - 1] : NULL;

	assert(!last || run_end(*last) <= run.start);
	if (!run.length || !run.threads)
		return;
	if (last && run_end(*last) == run.start && last->threads == run.threads)
		last->length += run.length;
	else
		vec_push(runs, run);
}

/* A walk along runs that are in order. */
struct cursor {
	const struct run *next, *end;
};

/* The threads in interval `at`. Lowers `until` to where that number next changes. */
static uint32_t threads_at(struct cursor *cursor, uint32_t at, uint32_t *until)
{
	while (cursor->next < cursor->end && run_end(*cursor->next) <= at)
		cursor->next++;
	if (cursor->next == cursor->end)
		return 0;

	bool within = cursor->next->start <= at;

	*until = MIN(*until, within ? run_end(*cursor->next) : cursor->next->start);
	return within ? cursor->next->threads : 0;
}

void runs_add(run_vec *runs, const struct run *more, size_t count)
{
	size_t kept = runs->count;

	while (count && kept && run_end(runs->at[kept - 1]) > more->start)
		kept--;
	if (kept == runs->count) {
		for (size_t i = 0; i < count; i++)
			append(runs, more[i]);
		return;
	}

	struct run *tail = xmemdup(runs->at + kept, (runs->count - kept) * sizeof(*tail));
	struct cursor old = { tail, tail + runs->count - kept }, new = { more, more + count };

	runs->count = kept;
	for (uint32_t at = MIN(tail->start, more->start), until; at < UINT32_MAX; at = until) {
		until = UINT32_MAX;

		uint64_t threads = threads_at(&old, at, &until);

		threads += threads_at(&new, at, &until);
		append(runs, (struct run){ at, until - at, MIN(threads, UINT32_MAX) });
	}
	free(tail);
}

struct run run_clip(struct run run, struct period period)
{
	uint32_t start = MAX(run.start, period.first), end = MIN(run_end(run), period.end);

	return (struct run){ start, end > start ? end - start : 0, run.threads };
}

/* The index of the first run that ends after interval `first` has begun. */
static size_t first_after(const run_vec *runs, uint32_t first)
{
	size_t low = 0, high = runs->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (run_end(runs->at[middle]) <= first)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

uint64_t runs_count(const run_vec *runs, struct period period)
{
	uint64_t count = 0;

	for (size_t i = first_after(runs, period.first);
	     i < runs->count && runs->at[i].start < period.end; i++)
		count += (uint64_t)run_clip(runs->at[i], period).length * runs->at[i].threads;
	return count;
}

uint64_t sample_count_within(const struct sample *sample, struct period period)
{
	return period.first || period.end != UINT32_MAX ? runs_count(&sample->runs, period)
							: sample->count;
}

void runs_forget(run_vec *runs, uint32_t first)
{
	size_t dropped = first_after(runs, first);

	if (dropped == runs->count) {
		vec_free(runs);
		return;
	}
	runs->count -= dropped;
	memmove(runs->at, runs->at + dropped, runs->count * sizeof(*runs->at));
	runs->at[0] = run_clip(runs->at[0], (struct period){ first, UINT32_MAX });
}

void runs_add_moved(run_vec *runs, const run_vec *more, struct period period, uint32_t start)
{
	run_vec moved = { 0 };

	vec_each(run, more) {
		struct run part = run_clip(*run, period);

		part.start = part.start - period.first + start;
		if (part.length)
			vec_push(&moved, part);
	}
	runs_add(runs, moved.at, moved.count);
	vec_free(&moved);
}

void profile_add_run(struct profile *profile, struct sample *sample, struct run run)
{
	profile->has_time = true;
	run.length = MIN(run.length, UINT32_MAX - run.start);
	profile_add_again(profile, sample, (uint64_t)run.length * run.threads);
	runs_add(&sample->runs, &run, 1);
}

uint32_t profile_interval_at(const struct profile *profile, uint64_t offset_ns)
{
	uint64_t interval_ns = MAX(profile->interval_ns, 1);

	return MIN(offset_ns / interval_ns + (offset_ns % interval_ns != 0), UINT32_MAX);
}

uint32_t profile_end(const struct profile *profile)
{
	uint32_t end = profile_interval_at(profile, profile->duration_ns);

	vec_each(sample, &profile->samples)
		if ((*sample)->runs.count)
			end = MAX(end, run_end((*sample)->runs.at[(*sample)->runs.count - 1]));
	return end;
}
