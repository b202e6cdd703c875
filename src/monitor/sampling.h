/* One consumer of ticks that counts them into a profile: the live tree's, or a recording's. */
#pragma once

#include "model/source.h"
#include "monitor/details.h"
#include "monitor/threads.h"

/* Only sampling.c changes it. */
struct sampling {
	uint64_t serial; /* never reused */
	struct focus focus;
	uint64_t service;     /* of the focus, where that is wanted; else 0 */
	uint64_t started_ns;  /* 0 until sampling_start() */
	uint64_t duration_ns; /* 0 for no end */
	uint64_t interval_ns; /* in force: longer than was asked for when over budget */
	bool over;
	struct profile *profile; /* since the start, or since sampling_take() */
	struct sampling_own *own;
};

/* `slot` is one of each thread's; no two samplings that exist together may have the same. */
struct sampling *sampling_new(const struct parts *parts, struct processes *processes,
			      struct details *details, int slot, const struct focus *focus,
			      uint64_t duration_ns);
/* Takes NULL, as do the next two. */
void sampling_free(struct sampling *sampling);
bool sampling_is_open(const struct sampling *sampling);
bool sampling_covers(const struct sampling *sampling, const struct tracked *tracked);

void sampling_start(struct sampling *sampling, uint64_t now_ns);
/* Brings its length up to date, and ends it if its time is up at `slot_ns` or its focus has gone.
 */
void sampling_advance(struct sampling *sampling, uint64_t slot_ns);
void sampling_end(struct sampling *sampling);

/* When a tick was taken, and for how many intervals it stands. */
struct tick_slot {
	uint64_t start_ns;
	uint32_t weight, parked_weight;
};

/* Counts the tick, after threads_take(). */
void sampling_count(struct sampling *sampling, const struct tick *tick, struct tick_slot slot);
void sampling_note_pace(struct sampling *sampling, uint64_t interval_ns, uint64_t missed);
void sampling_take_notes(struct sampling *sampling, const struct tick *tick);
/* Keeps the findings that its processes have now. */
void sampling_keep_findings(struct sampling *sampling);
/* Hands over the profile, and goes on in an empty one. */
struct profile *sampling_take(struct sampling *sampling);
