/*
 * This machine as a source: opens the probes, and runs the collector on a thread of its own, so
 * that a slow reader or terminal loses no counts. Where no thread can be created, the collector
 * runs inside source_dispatch().
 *
 * threadtop-internals(7) describes the threads and locks.
 */
#pragma once

#include "model/source.h"
#include "monitor/options.h"

struct monitor;
struct spawns;

/* Returns with the first snapshot made, or NULL. Its threads block every signal. */
struct monitor *monitor_open(const struct monitor_options *options, struct error *err);
/* Returns within a moment. What cannot be undone safely by then is left to monitor_linger(). */
void monitor_close(struct monitor *monitor);
/* Waits until every probe is out, which on a sick machine or under a debugger may take any time. */
void monitor_linger(void);

struct source *monitor_source(struct monitor *monitor);

/* One of these two is NULL. The second gives the cause and the cure, translated. */
struct spawns *monitor_spawns(struct monitor *monitor);
const char *monitor_why_no_bpf(struct monitor *monitor);

/*
 * Waits until the probes are in, or are put off, and any recording has begun. Returns NULL then;
 * or at the deadline, what it is still waiting for, translated.
 */
const char *monitor_await_start(struct monitor *monitor, uint64_t deadline_ns);
/*
 * Refreshes now, and returns once all that has happened is in a snapshot under its final name. Once
 * `is_too_late`, which may be NULL, says so, names that have not come are done without.
 */
void monitor_settle(struct monitor *monitor, bool (*is_too_late)(void));
