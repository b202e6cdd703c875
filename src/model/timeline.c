#include "model/timeline.h"

#include <assert.h>
#include <string.h>

#include "model/numbering.h"
#include "model/selection.h"
#include "model/thread_name.h"
#include "util/clock.h"

enum {
	/* A long cell is judged in parts of this length, so that a short stall is not diluted. */
	PART_MS = 500,
	PARTS_MOST = 8192, /* in one lane; beyond that they get longer */
};

/* Worst first. */
static const enum activity by_gravity[] = { ACTIVITY_STOPPED, ACTIVITY_LOCK, ACTIVITY_IO,
					    ACTIVITY_QUEUED,  ACTIVITY_CPU,  ACTIVITY_WAIT,
					    ACTIVITY_IDLE };

/* Nanoseconds of threads' time within a part. */
struct part {
	double ns[ACTIVITY_COUNT];
};

struct idle_answer timeline_classify(const struct sample *sample, struct idle_rules *rules)
{
	struct idle_answer answer = selection_classify(rules, sample);

	if (!answer.activity && sample->labels.state == SAMPLE_RUNNING)
		answer.activity = ACTIVITY_CPU;
	else if (!answer.activity && sample->labels.state == SAMPLE_WAITING)
		answer.activity = ACTIVITY_WAIT;
	return answer;
}

static struct timeline_lane *lane_for(struct timeline *timeline, struct hash *numbers,
				      const struct sample_labels *labels)
{
	const char *name = labels->thread ?: labels->process ?: "?";
	bool main = labels->tid && labels->tid == labels->pid;
	uint64_t id = hash_mix(thread_name_key(name), main) | 1;
	uint32_t number = numbering_of(numbers, id);

	if (number == timeline->lanes.count)
		vec_push(&timeline->lanes, (struct timeline_lane){ .id = id,
								   .name = xstrdup(name),
								   .tid = labels->tid,
								   .main = main });

	struct timeline_lane *lane = &timeline->lanes.at[number];

	thread_name_merge(lane->name, name);
	lane->tid = lane->tid == labels->tid ? lane->tid : 0;
	return lane;
}

/* Any thread is now and then sampled while it wakes, so work counts from a second in all. */
static int lane_rank(const struct timeline_lane *lane, const struct timeline *timeline)
{
	uint64_t at_work = 0;

	for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++)
		if (activity != ACTIVITY_IDLE && activity != ACTIVITY_WAIT)
			at_work += lane->counts[activity];
	if (at_work * timeline->interval_ns >= NS_PER_S)
		return 0;
	return at_work || lane->counts[ACTIVITY_WAIT] ? 1 : 2;
}

static int compare_lanes(const void *left, const void *right, void *timeline)
{
	const struct timeline_lane *a = left, *b = right;
	int order = lane_rank(a, timeline) - lane_rank(b, timeline);

	if (order)
		return order;
	return a->main != b->main ? b->main - a->main : strverscmp(a->name, b->name);
}

static void find_births(struct timeline *timeline)
{
	struct hash numbers = { 0 };
	VEC(uint64_t) firsts = { 0 };
	uint64_t earliest = UINT64_MAX;

	vec_each(lane, &timeline->lanes) {
		vec_each(entry, &lane->samples) {
			const struct sample *sample = entry->sample;
			uint64_t first = sample->runs.at->start * timeline->interval_ns;
			uint32_t number =
				numbering_of(&numbers, hash_mix(lane->id, sample->labels.tid));

			if (number == firsts.count) {
				vec_push(&firsts, first);
				lane->threads++;
			}
			assert(number < firsts.count);
			firsts.at[number] = MIN(firsts.at[number], first);
			earliest = MIN(earliest, first);
		}
	}
	vec_each(first, &firsts)
		if (*first > MAX(earliest, timeline->begin_ns))
			vec_push(&timeline->births_ns, *first);
	vec_free(&firsts);
	hash_free(&numbers, NULL);
}

struct timeline *timeline_new(const struct profile *profile, struct idle_rules *rules)
{
	struct timeline *timeline = xcalloc(1, sizeof(*timeline));
	struct hash numbers = { 0 };

	if (!profile->has_time || !profile->interval_ns)
		return timeline;
	timeline->interval_ns = profile->interval_ns;
	timeline->begin_ns = timeline->end_ns = profile->forgotten * profile->interval_ns;
	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct sample *sample = profile->samples.at[i];

		if (!sample->runs.count || sample->labels.state == SAMPLE_PARKED)
			continue;

		struct timeline_lane *lane = lane_for(timeline, &numbers, &sample->labels);
		enum activity activity = timeline_classify(sample, rules).activity;

		lane->counts[activity] += sample->count;
		vec_push(&lane->samples, (struct timeline_sample){ sample, activity });
		vec_each(run, &sample->runs)
			timeline->end_ns =
				MAX(timeline->end_ns,
				    ((uint64_t)run->start + run->length) * profile->interval_ns);
	}
	if (timeline->lanes.count)
		qsort_r(timeline->lanes.at, timeline->lanes.count, sizeof(*timeline->lanes.at),
			compare_lanes, timeline);
	find_births(timeline);
	hash_free(&numbers, NULL);
	return timeline;
}

void timeline_free(struct timeline *timeline)
{
	if (!timeline)
		return;
	vec_each(lane, &timeline->lanes) {
		free(lane->name);
		vec_free(&lane->samples);
	}
	vec_free(&timeline->lanes);
	vec_free(&timeline->births_ns);
	free(timeline);
}

/* The part of a run that lies within a range; it ends before it begins if there is none. */
static struct timeline_range overlap(const struct run *run, uint64_t interval_ns,
				     struct timeline_range range)
{
	uint64_t from = run->start * interval_ns;

	return (struct timeline_range){ MAX(from, range.from_ns),
					MIN(from + run->length * interval_ns, range.to_ns) };
}

/* The caller frees the result. */
static struct part *measure(const struct timeline *timeline, const struct timeline_lane *lane,
			    uint64_t from_ns, uint64_t part_ns, size_t count)
{
	struct part *parts = xcalloc(count + 1, sizeof(*parts));
	struct timeline_range all = { from_ns, from_ns + count * part_ns };

	vec_each(entry, &lane->samples) {
		vec_each(run, &entry->sample->runs) {
			struct timeline_range left = overlap(run, timeline->interval_ns, all);

			while (left.from_ns < left.to_ns) {
				size_t i = (left.from_ns - from_ns) / part_ns;
				uint64_t end = MIN(from_ns + (i + 1) * part_ns, left.to_ns);

				parts[i].ns[entry->activity] +=
					(double)(end - left.from_ns) * run->threads;
				left.from_ns = end;
			}
		}
	}
	return parts;
}

static int gravity(struct timeline_cell cell)
{
	int rank = 0;

	while (rank < (int)ARRAY_SIZE(by_gravity) && by_gravity[rank] != cell.activity)
		rank++;

	/* A pool in which some thread always sleeps must not hide what the others do. */
	bool telling = cell.sustained && cell.activity != ACTIVITY_WAIT;

	return (telling ? 4 * ACTIVITY_COUNT : 0) - 2 * rank + cell.sustained;
}

static struct timeline_cell worse(struct timeline_cell a, struct timeline_cell b)
{
	return gravity(b) > gravity(a) ? b : a;
}

static struct timeline_cell judge(struct part part, uint64_t part_ns)
{
	struct timeline_cell cell = { ACTIVITY_UNKNOWN, false };
	double *cpu = &part.ns[ACTIVITY_CPU], *queued = &part.ns[ACTIVITY_QUEUED];
	double runnable = *cpu + *queued, sampled = 0;

	/* Ticks that were missed must not make a stall look brief. */
	for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++)
		sampled += part.ns[activity];
	sampled = MIN(MAX(sampled, part_ns / 2.0), part_ns);

	/* A thread that shares its CPU is no less busy for being queued in between. */
	*cpu = *cpu >= *queued ? runnable : 0;
	*queued = runnable - *cpu;
	for (enum activity activity = ACTIVITY_CPU; activity < ACTIVITY_COUNT; activity++) {
		bool sustained = activity != ACTIVITY_IDLE && 3 * part.ns[activity] >= 2 * sampled;

		if (part.ns[activity] > 0)
			cell = worse(cell, (struct timeline_cell){ activity, sustained });
	}
	return cell;
}

void timeline_cells(const struct timeline *timeline, const struct timeline_lane *lane,
		    uint64_t from_ns, uint64_t cell_ns, struct timeline_cell *cells, size_t count)
{
	if (!count)
		return;

	uint64_t least_ns = MAX(PART_MS * NS_PER_MS, timeline->interval_ns);
	size_t split = MAX(MIN(cell_ns / least_ns, PARTS_MOST / count), 1);
	uint64_t part_ns = MAX(cell_ns / split, 1);
	struct part *parts = measure(timeline, lane, from_ns, part_ns, count * split);

	memset(cells, 0, count * sizeof(*cells));
	for (size_t i = 0; i < count * split; i++)
		cells[i / split] = worse(cells[i / split], judge(parts[i], part_ns));
	free(parts);
}

struct timeline_range timeline_burst(const struct timeline *timeline,
				     const struct timeline_lane *lane, struct timeline_range range)
{
	uint64_t first = range.from_ns - range.from_ns % timeline->interval_ns;
	uint64_t intervals = (range.to_ns - first) / timeline->interval_ns + 1;
	uint64_t part_ns = (intervals / PARTS_MOST + 1) * timeline->interval_ns;
	size_t count = (range.to_ns - first + part_ns - 1) / part_ns, length = 0, longest = 0;
	struct part *parts = measure(timeline, lane, first, part_ns, count);

	for (size_t i = 0; i < count; i++) {
		enum activity activity = judge(parts[i], part_ns).activity;

		/* A tick that was missed does not end it. */
		if (!activity)
			length += length > 0;
		else
			length = activity == ACTIVITY_IDLE ? 0 : length + 1;
		if (activity && length > longest) {
			longest = length;
			range = (struct timeline_range){ first + (i + 1 - length) * part_ns,
							 first + (i + 1) * part_ns };
		}
	}
	free(parts);
	return range;
}

uint64_t timeline_count_sample(const struct sample *sample, uint64_t interval_ns,
			       struct timeline_range range)
{
	uint64_t count = 0;

	vec_each(run, &sample->runs) {
		struct timeline_range part = overlap(run, interval_ns, range);

		if (part.from_ns < part.to_ns)
			count += ((part.to_ns - part.from_ns - 1) / interval_ns + 1) * run->threads;
	}
	return count;
}

void timeline_count(const struct timeline *timeline, const struct timeline_lane *lane,
		    struct timeline_range range, uint64_t counts[ACTIVITY_COUNT])
{
	memset(counts, 0, ACTIVITY_COUNT * sizeof(*counts));
	vec_each(entry, &lane->samples)
		counts[entry->activity] +=
			timeline_count_sample(entry->sample, timeline->interval_ns, range);
}

const struct sample *timeline_commonest(const struct timeline *timeline,
					const struct timeline_lane *lane,
					struct timeline_range range)
{
	const struct sample *best[2] = { NULL, NULL };
	uint64_t most[2] = { 0, 0 };

	vec_each(entry, &lane->samples) {
		uint64_t count = timeline_count_sample(entry->sample, timeline->interval_ns, range);
		bool idle = entry->activity == ACTIVITY_IDLE;

		if (count > most[idle]) {
			most[idle] = count;
			best[idle] = entry->sample;
		}
	}
	return best[false] ? best[false] : best[true];
}
