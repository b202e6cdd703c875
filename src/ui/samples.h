/*
 * A profile, or the two of a diff, shared by a screen and by the jobs that read it on the worker's
 * thread. It may change only while it has one holder. All calls are made on the screen's thread.
 */
#pragma once

#include "model/profile.h"

struct samples {
	const struct profile *profile;
	const struct profile *baseline; /* or NULL */
	struct profile *owned;		/* `profile`, where it goes with the last holder; or NULL */
	struct profile *owned_baseline;
	uint64_t version; /* rises with each change */
	const char *path; /* of the one file that they are saved in, lasting; or NULL */
	unsigned int holders;
	bool wanted; /* a change waits for the other holders to let go */
};

/* These return it with one holder. */
struct samples *samples_own(struct profile *profile, const char *path);
struct samples *samples_own_both(struct profile *profile, struct profile *baseline);
struct samples *samples_borrow(const struct profile *profile, const struct profile *baseline);

struct samples *samples_hold(struct samples *samples);
void samples_release(struct samples *samples);

/* Whether a pass over all of them takes too little time to hold up a key. */
bool samples_are_few(const struct samples *samples);
