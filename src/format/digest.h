/*
 * The selected samples of a report, summed by groups of like threads and by what they were doing.
 * The caller owns a digest. Its names come from the target, so are not safe to print.
 */
#pragma once

#include "format/report.h"

/* One activity, in one function of the application, with one kind of wait and one peer. */
struct doing {
	enum activity activity;
	enum wait_kind kind;
	const char *peer;	   /* or NULL */
	const struct frame *frame; /* at its most frequent line; or NULL */
	uint64_t count;
	uint64_t frame_count; /* of the sample that gave `frame` */
};

struct digest_group {
	char *name;	/* "pool-1-thread-#"; NULL where the samples name no thread */
	size_t threads; /* 0 where unknown */
	uint64_t total, counts[ACTIVITY_COUNT];
	VEC(struct doing *) doings; /* idle ones last; else the most frequent first */
};

struct digest {
	struct digest_group all;
	VEC(struct digest_group *) groups; /* those with most samples at work first */
	struct arena storage;
};

struct digest *digest_new(const struct report *report);
void digest_free(struct digest *digest);

/* One translated sentence on where the time goes, for the caller to free; NULL with no samples. */
char *digest_summary(const struct digest *digest);
