/*
 * What samples go into: the live profile and the recording, and the sampler that feeds them.
 * Any thread may replace a sink. Only a holder of `work` frees one, so a tick uses them unlocked.
 */
#pragma once

#include "monitor/internal.h"
#include "probe/sampler.h"

enum sink_kind {
	SINK_LIVE,
	SINK_RECORDING,
	SINKS,
};

/* A profile that samples go into. */
struct sink {
	struct sampling sampling;
	uint64_t serial; /* never reused */
	bool over;
};

struct sinks *sinks_new(void);
void sinks_free(struct sinks *sinks);

bool sink_takes(const struct sink *sink, const struct tracked *tracked);

/* These need `work`, and take the lock. */

/* Gives the sinks as they stand, and frees those that were replaced. NULL if none was ever made. */
struct sampler *sinks_gather(struct monitor *monitor, struct sink *present[SINKS]);
/* Starts the live profile afresh. */
void sinks_reset(struct monitor *monitor);
/* Ends the recording, and hands its profile over. */
struct profile *sinks_take_recording(struct monitor *monitor, struct sink *recording);

/* With the lock held: whether this is the process that is sampled live. */
bool sinks_is_live(const struct monitor *monitor, const struct tracked *tracked);
/* Once sampling has begun: see sampler_lists_by_process(). */
bool sinks_list_by_process(const struct monitor *monitor);
