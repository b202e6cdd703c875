/*
 * Drives the probes and the stack walker, and feeds the model.
 *
 * It collects on a thread of its own, so that a slow reader or terminal loses no counts. Where no
 * thread can be created it does the same work inside monitor_dispatch(). A caller polls
 * monitor_fd(), calls monitor_dispatch(), and reads the model between monitor_lock() and
 * monitor_unlock(); it must not wait for I/O in between. Pointers into the model hold only while
 * the lock is held: remember a process by its id. The other calls are made without the lock.
 */
#pragma once

#include "model/event.h"
#include "model/profile.h"
#include "model/source.h"
#include "model/table.h"
#include "model/thread.h"
#include "util/error.h"

/* With nothing set, every process in our PID namespace and below it. */
struct scope {
	const pid_t *pids;
	size_t pid_count;
	const char *comm;
	const char *cgroup;
	bool children;
	/*
	 * A forked child that waits to exec `held_program`, a path. Its descendants are in scope.
	 */
	pid_t held;
	const char *held_program;
};

struct monitor_options {
	struct scope scope;
	uint64_t refresh_ns;
	uint64_t window_ns; /* 0 for all */
	uint64_t sample_interval_ns;
	double budget_percent; /* of a core, for sampling; 0 for no limit */
	bool counting;	       /* false, for a profile alone, leaves creations unseen */
	bool latency;	       /* plant probes */
	bool stacks;	       /* false turns sampling and creators' stacks off */
	bool events;	       /* monitor_want_events() may be called */
	bool all_details;      /* monitor_want_details() for every row */
	bool allow_reduced;    /* without privilege, fall back on /proc rather than fail */
};

enum monitor_news {
	MONITOR_REFRESHED = 1 << 0, /* a refresh interval has passed, and the table is new */
	MONITOR_CHANGED = 1 << 1,   /* worth a repaint: first samples, names, details, probes */
	MONITOR_EVENTS = 1 << 2,    /* monitor_take_events() has some */
	MONITOR_RECORDED = 1 << 3,  /* the recording is over: call monitor_record_finish() */
	MONITOR_ENDED = 1 << 4,	    /* nothing is left in scope, and nothing more can come */
};

struct monitor;

/* Returns with the probes in and the table listed, or NULL. Its threads block every signal. */
struct monitor *monitor_open(const struct monitor_options *options, struct error *err);
void monitor_close(struct monitor *monitor);

struct source *monitor_source(struct monitor *monitor);

int monitor_fd(const struct monitor *monitor);
/* Returns the monitor_news since the last call. */
unsigned int monitor_dispatch(struct monitor *monitor);

/* Refreshes now, and returns once all that has happened is in the model under its final name. */
void monitor_settle(struct monitor *monitor);

const struct table *monitor_lock(struct monitor *monitor);
void monitor_unlock(struct monitor *monitor);

/* Plants or removes the latency probes. The outcome shows in table.sight and table.notices. */
void monitor_set_latency(struct monitor *monitor, bool on);
/* Forgets counts, sites, findings and live samples. */
void monitor_reset(struct monitor *monitor);
/* Asks for the command line, unit and runtime of these processes, the ones on the screen. */
void monitor_want_details(struct monitor *monitor, const uint64_t *ids, size_t count);

/* Either way, drops the events that have not been taken. */
void monitor_want_events(struct monitor *monitor, bool on);
/* Oldest first. Returns how many it wrote. */
size_t monitor_take_events(struct monitor *monitor, struct spawn_event *events, size_t most);

/* Samples, live or for a recording. */
struct sampling {
	uint64_t process_id;	 /* 0 for the whole scope */
	struct profile *profile; /* never NULL */
	uint64_t started_ns;
	uint64_t duration_ns;	    /* 0 for no end */
	uint64_t interval_ns;	    /* in force: longer than asked for when over budget */
	VEC(struct thread) threads; /* of live sampling only; by thread id */
};

/* Starts sampling one process afresh, in place of any other; 0 stops. */
bool monitor_sample(struct monitor *monitor, uint64_t process_id, struct error *err);
/* With the lock held. NULL when there is none. */
const struct sampling *monitor_live(struct monitor *monitor);

/* Records a process, or with 0 the whole scope, for a time or, with 0, until it ends. */
bool monitor_record(struct monitor *monitor, uint64_t process_id, uint64_t duration_ns,
		    struct error *err);
/* With the lock held. NULL when there is none. */
const struct sampling *monitor_recording(struct monitor *monitor);
/* Stops it if need be, waits for names, and hands the profile over. NULL when there is none. */
struct profile *monitor_record_finish(struct monitor *monitor);

/* One line of `threadtop check`. The strings are translated and interned. */
struct capability {
	const char *name;
	bool works;
	bool essential;
	const char *detail; /* the mechanism in use, or the cause and the cure */
};

/* Tries each mechanism on threadtop itself. Returns how many it wrote. */
size_t monitor_check(struct capability *results, size_t most);
