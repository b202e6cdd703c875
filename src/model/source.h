/*
 * Where screens and printers get the model: the running machine, or stored history.
 *
 * Poll source_fd(), call source_dispatch(), and take a snapshot when it reports news. No call
 * waits for a target, a mount or a name service unless it says so. All are made by one thread,
 * but that `finish_recording` may run on another.
 */
#pragma once

#include "model/event.h"
#include "model/profile.h"
#include "model/table.h"
#include "util/error.h"

enum source_news {
	SOURCE_REFRESHED = 1 << 0, /* a refresh interval has passed */
	SOURCE_CHANGED = 1 << 1,   /* worth a repaint: first samples, names, details, findings */
	SOURCE_EVENTS = 1 << 2,	   /* `take_events` has some */
	SOURCE_RECORDED = 1 << 3,  /* the recording is over: call `finish_recording` */
	SOURCE_ENDED = 1 << 4,	   /* nothing is left in scope, and nothing more can come */
};

/* The processes to sample at the full rate. */
struct focus {
	uint64_t process_id; /* 0 for the whole scope */
	bool service;	     /* and all others of that process's service, as they come and go */
};

struct recording_progress {
	struct focus focus;
	uint64_t elapsed_ns;
	uint64_t duration_ns; /* 0 for no end */
	uint64_t interval_ns; /* in force: longer than was asked for when over budget */
	uint64_t samples, dropped;
};

enum seek {
	SEEK_BACK,
	SEEK_FORWARD,
	SEEK_EARLIER_FINDING,
	SEEK_LATER_FINDING,
	SEEK_TIME,
	SEEK_LATEST, /* the present, or the end of stored history */
};

struct source;

/* An operation that a source cannot do is NULL; only the first three are always there. */
struct source_ops {
	int (*fd)(struct source *source); /* -1 if there will never be news */
	/* Returns the source_news since the last call. */
	unsigned int (*dispatch)(struct source *source);
	/* The latest snapshot, or the one that was sought. Release it with table_release(). */
	const struct table *(*snapshot)(struct source *source);

	/* Asks for command lines, units and users: of these rows, or with `ids` NULL of all. */
	void (*want_details)(struct source *source, const uint64_t *ids, size_t count);

	/* Starts sampling afresh, in place of any other focus; NULL stops. */
	bool (*sample)(struct source *source, const struct focus *focus, struct error *err);
	/*
	 * Hands over what was sampled since the last call, or NULL. Add it to what came before with
	 * profile_append(); unless its `collected_ns` differs, which means that sampling has begun
	 * again, as after a reset or a seek.
	 */
	struct profile *(*take_samples)(struct source *source);

	/* `wall_ns`, since 1970, is for SEEK_TIME. On failure the source stays where it was. */
	bool (*seek)(struct source *source, enum seek how, uint64_t wall_ns, struct error *err);

	/* Plants or removes the latency probes. The outcome shows in a later snapshot. */
	void (*set_latency)(struct source *source, bool on);
	/* Forgets counts, sites, findings and live samples. */
	void (*reset)(struct source *source);

	/* Either way, drops the events that have not been taken. */
	void (*want_events)(struct source *source, bool on);
	/* Oldest first. Returns how many it wrote. */
	size_t (*take_events)(struct source *source, struct spawn_event *events, size_t most);

	/* Records for a time or, with 0, until what is recorded ends. */
	bool (*record)(struct source *source, const struct focus *focus, uint64_t duration_ns,
		       struct error *err);
	/* False when there is no recording. */
	bool (*recording)(struct source *source, struct recording_progress *progress);
	/* Stops it if need be, waits for names, and hands it over. NULL when there is none. */
	struct profile *(*finish_recording)(struct source *source);
};

/* Each kind of source starts with this. */
struct source {
	const struct source_ops *ops;
};

static inline int source_fd(struct source *source)
{
	return source->ops->fd(source);
}

static inline unsigned int source_dispatch(struct source *source)
{
	return source->ops->dispatch(source);
}

static inline const struct table *source_snapshot(struct source *source)
{
	return source->ops->snapshot(source);
}
