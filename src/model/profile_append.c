/*
 * Keeps a live profile at a flat size. Counts are never lost; as the profile grows, detail is given
 * up in this order: when old samples were taken, which ended thread took them, which live thread
 * took the rarer ones, and at last the stacks of those.
 */
#include <string.h>

#include "model/profile.h"
#include "util/clock.h"
#include "util/i18n.h"
#include "util/intern.h"
#include "util/text.h"

#define REMEMBERED_NS (NS_PER_S * 15 * 60)
/* A live thread is in every sample, so one that has been missing for so long has ended. */
#define ENDED_NS (5 * NS_PER_S)

enum {
	FEW_ROWS = 16384, /* so many may be added before anything is folded */
	MOST_ROWS = 65536,
	MOST_LOCATIONS = 1 << 21, /* of all stacks */
	MOST_RUNS = 1 << 21,
};

enum fold {
	FOLD_ENDED,
	FOLD_THREADS, /* of the rarer rows */
	FOLD_STACKS,  /* of the rarer rows */
};

struct folder {
	struct profile *folded;
	struct hash live; /* the set of threads, and of processes, that have recent runs */
	struct hash names;
};

static uint64_t thread_key(const struct sample_labels *labels)
{
	return hash_mix((uint64_t)labels->pid << 32 | (uint32_t)labels->tid,
			(uintptr_t)labels->thread);
}

static void find_live(struct folder *folder, const struct profile *profile)
{
	uint32_t end = profile_end(profile);
	uint32_t quiet = profile_interval_at(
		profile,
		MAX(ENDED_NS, 3 * MAX(profile->longest_interval_ns, profile->interval_ns)));

	vec_each(each, &profile->samples) {
		const struct sample *sample = *each;

		if (!sample->runs.count ||
		    end - run_end(sample->runs.at[sample->runs.count - 1]) > quiet)
			continue;
		hash_put(&folder->live, thread_key(&sample->labels), folder);
		hash_put(&folder->live, sample->labels.pid, folder);
	}
}

static const char *fold_name(struct folder *folder, const char *name)
{
	const char *folded = name ? hash_get(&folder->names, (uintptr_t)name) : NULL;

	if (name && !folded) {
		char *copy = xstrdup(name);

		text_fold_digits(copy);
		folded = intern(copy);
		hash_put(&folder->names, (uintptr_t)name, (void *)folded);
		free(copy);
	}
	return folded;
}

static void fold_row(struct folder *folder, const struct sample *sample, enum fold fold)
{
	const struct location *const *at = sample->stack->at, *other;
	struct sample_labels labels = sample->labels;
	size_t depth = sample->stack->depth;

	if (fold != FOLD_ENDED || !hash_get(&folder->live, thread_key(&labels))) {
		labels.tid = 0;
		labels.thread = fold_name(folder, labels.thread);
	}
	if (!hash_get(&folder->live, labels.pid))
		labels.pid = 0;
	if (fold == FOLD_STACKS) {
		other = location_of(0, &(struct frame){ .name = "[other]", .kind = FRAME_MARK }, 1);
		at = &other;
		depth = 1;
		labels = (struct sample_labels){ .activity = labels.activity,
						 .state = labels.state };
	}

	struct sample *row = profile_add(folder->folded, &labels, at, depth, sample->count);

	runs_add(&row->runs, sample->runs.at, sample->runs.count);
}

/* Rows of the remembered time first, and among those the most frequent. */
static int by_worth(const void *left, const void *right)
{
	const struct sample *a = *(struct sample *const *)left, *b = *(struct sample *const *)right;

	if (!a->runs.count != !b->runs.count)
		return a->runs.count ? -1 : 1;
	return a->count > b->count ? -1 : a->count < b->count;
}

static bool is_over(const struct profile *profile, int quarters)
{
	return profile->samples.count > (size_t)MOST_ROWS / 4 * quarters ||
	       profile->stacks.locations > (size_t)MOST_LOCATIONS / 4 * quarters;
}

static void fold_rows(struct profile *profile, enum fold fold)
{
	struct folder folder = { .folded = profile_new() };

	find_live(&folder, profile);
	if (fold != FOLD_ENDED)
		qsort(profile->samples.at, profile->samples.count, sizeof(*profile->samples.at),
		      by_worth);
	vec_each(sample, &profile->samples)
		fold_row(&folder, *sample, is_over(folder.folded, 2) ? fold : FOLD_ENDED);
	profile_swap_samples(profile, folder.folded);
	profile_free(folder.folded);
	hash_free(&folder.live, NULL);
	hash_free(&folder.names, NULL);
}

static void shrink(struct profile *profile)
{
	fold_rows(profile, FOLD_ENDED);
	if (is_over(profile, 3))
		fold_rows(profile, FOLD_THREADS);
	if (is_over(profile, 3)) {
		fold_rows(profile, FOLD_STACKS);
		profile_note(profile,
			     N_("The rarest stacks are counted as [other], to bound memory."));
	}
	profile->folded_rows = profile->samples.count;
}

/* Returns how many runs are left. */
static size_t forget_before(struct profile *profile, uint32_t first)
{
	size_t left = 0;

	vec_each(sample, &profile->samples) {
		if (first > profile->forgotten)
			runs_forget(&(*sample)->runs, first);
		left += (*sample)->runs.count;
	}
	profile->forgotten = MAX(profile->forgotten, first);
	return left;
}

static void forget(struct profile *profile)
{
	uint32_t end = profile_end(profile), span = profile_interval_at(profile, REMEMBERED_NS);
	uint32_t first = profile->forgotten;

	/* In steps, since each one moves all the runs. */
	if (end - first > span + span / 16)
		first = end - span;
	while (forget_before(profile, first) > MOST_RUNS)
		first += (end - first) / 4 + 1;
}

void profile_append(struct profile *profile, const struct profile *later)
{
	profile_describe_as(profile, later);
	profile->has_time |= later->has_time;
	vec_each(each, &later->samples) {
		const struct sample *sample = *each;
		struct sample *row = profile_add(profile, &sample->labels, sample->stack->at,
						 sample->stack->depth, sample->count);

		runs_add(&row->runs, sample->runs.at, sample->runs.count);
	}
	if (!profile->has_time)
		return;
	forget(profile);
	if (profile->samples.count > profile->folded_rows + FEW_ROWS || is_over(profile, 4))
		shrink(profile);
}
