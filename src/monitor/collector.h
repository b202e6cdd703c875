/*
 * The collector: it owns the modules, and does whatever is due each time that it is stepped. It has
 * no thread, lock or descriptor of its own, and never blocks. monitor.c gives it those, and a test
 * can step it by hand. One thread calls at a time.
 */
#pragma once

#include "model/source.h"
#include "monitor/parts.h"

struct collector;

/* It fills in `table`, and keeps the pointer. NULL if a process that the scope names is missing. */
struct collector *collector_new(struct parts *parts, struct error *err);
void collector_free(struct collector *collector);

struct step {
	uint64_t next_ns;	      /* step it again then, or when a ring or a job has news */
	unsigned int news;	      /* enum source_news */
	const struct table *snapshot; /* a new one, with its reference; or NULL */
};

struct step collector_step(struct collector *collector);
/* Says that it is stepped by the thread that reads keys. */
void collector_note_threadless(struct collector *collector);
/* Locations have got their names, so what is shown of them is out of date. */
void collector_note_names(struct collector *collector);

/* What start-up still waits for, translated; NULL once a COMMAND may be let go. */
const char *collector_awaits(const struct collector *collector);

/*
 * Each starts something that takes several steps. It is done when collector_is_settled().
 * The first gets all that has happened into a snapshot under its final name.
 */
void collector_settle(struct collector *collector);
/* Ends the recording, and gets it its names and notes. */
void collector_settle_recording(struct collector *collector);
/* From now on the first does without the names and looks that are not yet in. */
void collector_stop_waiting(struct collector *collector);
bool collector_is_settled(const struct collector *collector);

/* The rest are as the operations of a source. */

void collector_want_details(struct collector *collector, const uint64_t *ids, size_t count);
bool collector_sample(struct collector *collector, const struct focus *focus, struct error *err);
struct profile *collector_take_samples(struct collector *collector);
void collector_set_latency(struct collector *collector, bool on);
void collector_reset(struct collector *collector);
void collector_want_events(struct collector *collector, bool on);
size_t collector_take_events(struct collector *collector, struct spawn_event *events, size_t most);
bool collector_record(struct collector *collector, const struct focus *focus, uint64_t duration_ns,
		      struct error *err);
bool collector_recording(struct collector *collector, struct recording_progress *progress);
struct profile *collector_take_recording(struct collector *collector);
