/* The processes in scope and the figures of the whole, as of the last refresh. */
#pragma once

#include "model/process.h"

/* How far spawns can be seen. */
enum sight {
	SIGHT_PROC,    /* /proc alone: `spawned` and `exited` are net changes, short lives unseen */
	SIGHT_COUNTS,  /* exact counts and lifetimes; latency and failures unknown */
	SIGHT_LATENCY, /* everything */
};

struct table {
	VEC(struct process *) processes; /* in no order; owned */
	uint64_t refreshes; /* 0 until the first interval has passed: rates are unknown till then */
	uint64_t started_ns, time_ns;
	uint64_t interval_ns; /* the true length of the last refresh */
	uint64_t window_ns;   /* 0 for all */
	enum sight sight;
	bool probes_planted; /* they may be, with SIGHT_COUNTS, where returns cannot be probed */
	bool probes_shared;  /* planted in a library, so that processes out of scope pay too */
	bool ended;	     /* nothing is left in scope, and nothing more can come */

	struct tally total;
	double spawn_rate, exit_rate, fail_rate;
	struct trend trend;
	uint64_t lost;		   /* creations and exits that a full map could not count */
	int64_t tasks, tasks_max;  /* machine-wide; -1 where unknown */
	double self_percent;	   /* our own CPU, of one core; negative where unknown */
	double probe_percent;	   /* an estimate of what probes cost their targets; the same */
	VEC(const char *) notices; /* what had to be given up, and the cure; interned */
};

/* NULL once the row has gone. */
struct process *table_find(const struct table *table, uint64_t id);
/* The live process of that PID, else the one that ended last, else NULL. */
struct process *table_find_pid(const struct table *table, pid_t pid);
