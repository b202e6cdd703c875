/*
 * What each group of like threads did over time, from the runs of a profile's samples. A timeline
 * points into its profile, which must not change while it lasts. Times count from that's start.
 */
#pragma once

#include "model/idle.h"
#include "model/profile.h"

/* The worst that the threads of a lane did within a stretch of time. */
struct timeline_cell {
	uint8_t activity; /* an enum activity; ACTIVITY_UNKNOWN where there is no sample */
	/* For part of the stretch it filled a thread's time, and was more than a stray sample. */
	bool sustained;
};

struct timeline_sample {
	const struct sample *sample;
	enum activity activity;
};

/* Threads whose names differ only in serial numbers. Main threads have lanes of their own. */
struct timeline_lane {
	uint64_t id; /* the same in a later timeline of that sampling */
	char *name;  /* "pool-1-thread-#"; from the target, so not safe to print */
	size_t threads;
	pid_t tid; /* of its only thread; or 0 */
	bool main;
	uint64_t counts[ACTIVITY_COUNT];
	VEC(struct timeline_sample) samples;
};

struct timeline {
	/* Those that work first, then those that only wait, then the idle ones; then by name. */
	VEC(struct timeline_lane) lanes;
	uint64_t interval_ns;
	uint64_t begin_ns, end_ns; /* the time that is known; older runs may have been forgotten */
	VEC(uint64_t) births_ns;   /* when each thread that came later was first sampled */
};

struct timeline_range {
	uint64_t from_ns, to_ns;
};

/* What the sample's thread was doing. Of a file that does not say, it goes by the state. */
struct idle_answer timeline_classify(const struct sample *sample, struct idle_rules *rules);
/* How often the sample was counted within the range. */
uint64_t timeline_count_sample(const struct sample *sample, uint64_t interval_ns,
			       struct timeline_range range);

/* It has no lanes where the profile has no time. */
struct timeline *timeline_new(const struct profile *profile, struct idle_rules *rules);
void timeline_free(struct timeline *timeline);

/*
 * Fills `count` cells of `cell_ns` each, from `from_ns`. However long a cell is, it shows an
 * activity that was sustained for about a second within it.
 */
void timeline_cells(const struct timeline *timeline, const struct timeline_lane *lane,
		    uint64_t from_ns, uint64_t cell_ns, struct timeline_cell *cells, size_t count);

/* Within a range, the longest part in which the lane was never idle; the range, with none. */
struct timeline_range timeline_burst(const struct timeline *timeline,
				     const struct timeline_lane *lane, struct timeline_range range);

/* Sets how many samples of each activity the lane has within the range. */
void timeline_count(const struct timeline *timeline, const struct timeline_lane *lane,
		    struct timeline_range range, uint64_t counts[ACTIVITY_COUNT]);
/* The sample that it has most of within the range, an idle one only with no other; or NULL. */
const struct sample *timeline_commonest(const struct timeline *timeline,
					const struct timeline_lane *lane,
					struct timeline_range range);
