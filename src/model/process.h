/*
 * One row of the table, with all that is known of it. It owns what it points to but interned
 * strings.
 */
#pragma once

#include "model/finding.h"
#include "model/limit.h"
#include "model/site.h"
#include "model/usage.h"

enum {
	TREND_LENGTH = 16,
};

/* Spawn rates of the last refreshes, newest last; negative before watching began. */
struct trend {
	float rate[TREND_LENGTH];
};

/* What only a process that has created or ended threads has. */
struct activity {
	struct histogram latency, lifetime;		/* within the window */
	struct histogram total_latency, total_lifetime; /* since watching began */
	struct window *window;
};

/* The latest creation that failed, and how things stood at that instant. */
struct failure {
	int error; /* 0 if there has been none */
	uint64_t time_ns;
	int64_t stack_size; /* asked for; -1 where unknown */
	struct usage usage;
	int64_t machine_tasks; /* read a moment later; -1 where unknown */
};

struct process {
	uint64_t id; /* never reused, unlike `pid`; never 0 */
	pid_t pid, parent;
	uint64_t start_ns;
	char comm[16];
	bool alive;
	bool zombie; /* ended and not reaped; not `alive` */
	uint64_t ended_ns;
	char *command_line;  /* NULL until asked for: see monitor_want_details() */
	const char *user;    /* interned, or NULL */
	const char *cgroup;  /* its path in the hierarchy that limits tasks; interned, or NULL */
	const char *unit;    /* systemd unit or container; interned, or NULL */
	const char *runtime; /* "OpenJDK 17"; interned, or NULL */

	int64_t threads;    /* live ones */
	double cpu_percent; /* of one core over the last refresh; negative where unknown */
	int64_t rss;	    /* bytes; -1 where unknown */
	struct usage usage;

	struct tally total;  /* since watching began */
	struct tally recent; /* within the window, which stops when the process ends */
	uint64_t recent_ns;  /* how long `recent` covers */
	double spawn_rate, exit_rate, fail_rate; /* a second, over the last refresh */
	struct trend trend;
	struct activity *activity; /* or NULL */
	struct failure failure;
	VEC(struct site *) sites; /* most spawns first */

	struct limit limit;	     /* the nearest */
	finding_vec findings;	     /* gravest first */
	struct diagnosis *diagnosis; /* what findings remember; released with free() */
};

void trend_clear(struct trend *trend);
void trend_push(struct trend *trend, double rate);

/* Sets every figure to unknown. */
void process_init(struct process *process);
/* Forgets counts, sites and findings. */
void process_clear_activity(struct process *process);
/* Frees what it points to. */
void process_release(struct process *process);
