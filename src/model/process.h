/*
 * One row of the table, with all that is known of it. It owns what it points to but interned
 * strings.
 */
#pragma once

#include "model/finding.h"
#include "model/limit.h"
#include "model/site.h"
#include "model/thread.h"
#include "model/usage.h"
#include "util/shared.h"

enum {
	TREND_LENGTH = 16,
};

/* Spawn rates of the last refreshes, newest last; negative before watching began. */
struct trend {
	float rate[TREND_LENGTH];
};

/* What only a process that has created or ended threads has. */
struct durations {
	struct histogram latency, lifetime;		/* within the window */
	struct histogram total_latency, total_lifetime; /* since watching began */
};

/* The latest creation that failed, and how things stood at that instant. */
struct failure {
	int error; /* 0 if there has been none */
	uint64_t time_ns;
	int64_t stack_size; /* asked for; -1 where unknown */
	struct usage usage;
	int64_t machine_tasks; /* read a moment later; -1 where unknown */
};

/* Why a process's memory and files are not being read. Its counts stay true. */
enum unreadable {
	READABLE,
	UNREADABLE_MMAP_LOCK, /* one of its threads holds its mmap lock, and does not let go */
	UNREADABLE_FILES,     /* a read of one of its files has not returned */
};

/* Threads that are neither idle nor running, and have not moved for a second. */
struct stuck {
	int64_t count;	   /* -1 where unknown */
	uint64_t since_ns; /* of the longest wait, at least; 0 with none */
};

/* The CPU quota of a process's cgroup, or of the one above it that was throttled most. */
struct quota {
	const char *owner; /* the unit, container or cgroup; interned; NULL with no quota */
	uint64_t quota_ns, period_ns; /* CPU time that it may use in each period */
	uint64_t periods, throttled_periods, throttled_ns; /* over the cgroup's life */
	uint64_t read_ns;
};

struct process {
	uint64_t id; /* never reused, unlike `pid`; never 0 */
	pid_t pid, parent;
	uint64_t start_ns;
	char comm[16];
	/* The id of the process that heads its service: its oldest forebear of the same program. */
	uint64_t service;
	uint64_t ended_ns;
	bool own; /* it is threadtop */
	bool alive;
	bool zombie; /* ended and not reaped; not `alive` */
	enum unreadable unreadable;
	uint64_t unreadable_ns; /* since when */
	char *command_line;	/* NULL until asked for: see `want_details` of a source */
	const char *user;	/* interned, or NULL */
	const char *cgroup;	/* its path in the hierarchy that limits tasks; interned, or NULL */
	const char *unit;	/* systemd unit or container; interned, or NULL */
	const char *runtime;	/* "OpenJDK 17"; interned, or NULL */

	int64_t threads;    /* live ones */
	double cpu_percent; /* of one core over the last refresh; negative where unknown */
	int64_t rss;	    /* bytes; -1 where unknown */
	struct usage usage;

	struct tally total;  /* since watching began */
	struct tally recent; /* within the window, which stops when the process ends */
	uint64_t recent_ns;  /* how long `recent` covers */
	double spawn_rate, exit_rate, fail_rate; /* a second, over the last refresh */
	struct trend trend;
	const struct durations *durations; /* shared with its copies; or NULL */
	struct window *window;
	struct failure failure;
	VEC(struct site *) sites; /* most spawns first */

	uint64_t forked;  /* processes, since watching began */
	double fork_rate; /* negative where forks cannot be seen */

	/* From the latest look at its threads. */
	const struct thread_list *thread_list; /* held; NULL if it could not be looked at */
	uint64_t looked_ns;
	int64_t activities[ACTIVITY_COUNT]; /* of the threads of that list */
	struct stuck stuck;
	struct quota quota;

	struct limit limit;	     /* the nearest */
	finding_vec findings;	     /* gravest first */
	struct diagnosis *diagnosis; /* what findings remember; released with free() */
};

void trend_clear(struct trend *trend);
void trend_push(struct trend *trend, double rate);

/* Sets every figure to unknown. */
void process_init(struct process *process);
/* Forgets counts, sites and findings. */
void process_clear_counts(struct process *process);
/* Frees what it points to. */
void process_release(struct process *process);

/* A copy of all that is shown of it, without what only the collector needs. */
struct process *process_copy(const struct process *process);
/* Takes NULL. */
void process_free(struct process *process);

/* "mmap-lock", "files"; NULL for READABLE. */
const char *process_unreadable_name(enum unreadable unreadable);
/* A phrase for people, translated; NULL for READABLE. */
const char *process_unreadable_reason(enum unreadable unreadable);
