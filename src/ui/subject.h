/*
 * What a set of tabs is about: an open process or service with what has been sampled of it, or a
 * saved profile. It keeps a copy of the process's row, so that the tabs outlast that row.
 */
#pragma once

#include "model/service.h"
#include "model/source.h"
#include "model/timeline.h"
#include "ui/samples.h"

/* The process at one refresh, for the lines above a timeline. */
struct moment {
	uint64_t from_ns, to_ns; /* since 1970 */
	double spawn_rate;
	enum finding_id finding; /* the gravest; FINDING_COUNT for none */
};

struct subject {
	/* All of these are unset for a saved profile. */
	struct focus focus;
	struct process *process;   /* owned; for a service, the sum of its members */
	const struct table *table; /* held: the snapshot on the screen */
	process_vec members;	   /* the live rows of `table` that `process` stands for */
	VEC(struct moment) moments;
	const char *unsampled; /* why there is no sampling, interned; or NULL */

	struct samples *samples;
	struct view *tree;	       /* the Tree tab, whose settings say which period is chosen */
	struct idle_rules *idle_rules; /* owned, for the screen's thread alone */

	/* The rest is for subject.c. */
	uint64_t names; /* the location_generation() that `samples` was last seen with */
	bool outdated;	/* the samples are of another time than the source is at */
	struct timeline *timeline;
	uint64_t timeline_version;
};

/* Takes the row from a snapshot, if it is there. A subject with only a focus gets its first. */
void subject_take_row(struct subject *subject, const struct table *table);
/* `sought` says that the source has gone to another time since the last call. */
void subject_take_samples(struct subject *subject, struct source *source, bool sought);
void subject_free(struct subject *subject);

/* Of the samples as they are now. It holds until more are taken. */
const struct timeline *subject_timeline(struct subject *subject);
/* The period that the tree is set to. False where that is all of the samples. */
bool subject_period(const struct subject *subject, struct timeline_range *range);
