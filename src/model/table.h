/*
 * The processes in scope and the figures of the whole, at one instant. The collector keeps one up
 * to date. Everyone else gets a snapshot: a copy that never changes, and is shared by counting
 * references. Its `_ns` instants compare with its own `time_ns`, never with this machine's clock.
 */
#pragma once

#include "model/process.h"

/* How far spawns can be seen. */
enum sight {
	SIGHT_PROC,    /* /proc alone: `spawned` and `exited` are net changes, short lives unseen */
	SIGHT_COUNTS,  /* exact counts and lifetimes; latency and failures unknown */
	SIGHT_LATENCY, /* everything */
};

struct table {
	atomic_uint references; /* of a snapshot */
	const char *host;	/* interned */
	uint64_t wall_ns;	/* `time_ns`, since 1970 */
	bool past;		/* it comes from history */
	uint64_t gap_ns;	/* history has nothing for so long before it; or 0 */
	double load;		/* the one-minute average; negative where unknown */
	int cpus;		/* 0 where unknown */
	bool reads_stacks;	/* false where that is turned off */
	bool without_bpf;	/* so it has no sites, events or kernel frames */

	VEC(struct process *) processes; /* in no order; owned */
	uint64_t refreshes; /* 0 until the first interval has passed: rates are unknown till then */
	uint64_t started_ns, time_ns;
	uint64_t counted_ns; /* when the counts were read, which may be a little before `time_ns` */
	uint64_t interval_ns; /* the true length of the last refresh */
	uint64_t window_ns;   /* 0 for all */
	enum sight sight;
	bool probes_planted; /* they may be, with SIGHT_COUNTS, where returns cannot be probed */
	bool probes_shared;  /* planted in a library, so that processes out of scope pay too */
	bool ended;	     /* nothing is left in scope, and nothing more can come */

	struct tally total;
	double spawn_rate, exit_rate, fail_rate;
	uint64_t forked;
	double fork_rate; /* negative where forks cannot be seen */
	struct trend trend;
	uint64_t lost;		   /* creations and exits that a full map could not count */
	int64_t tasks, tasks_max;  /* machine-wide; -1 where unknown */
	double self_percent;	   /* our own CPU, of one core; negative where unknown */
	double probe_percent;	   /* an estimate of what probes cost their targets; the same */
	VEC(const char *) notices; /* what had to be given up, and the cure; interned */
};

/* A snapshot of it, with one reference. */
struct table *table_snapshot(const struct table *table);
/* Any thread may call these two; the second takes NULL. */
const struct table *table_hold(const struct table *snapshot);
void table_release(const struct table *snapshot);

/* Nanoseconds since 1970 at one of its instants. */
static inline uint64_t table_wall_time(const struct table *table, uint64_t instant_ns)
{
	return table->wall_ns + (instant_ns - table->time_ns);
}

/* Where the window starts; 0 if it has no start. */
static inline uint64_t table_window_start(const struct table *table)
{
	if (!table->window_ns)
		return 0;
	return table->time_ns > table->window_ns ? table->time_ns - table->window_ns : 1;
}

/* NULL once the row has gone. */
struct process *table_find(const struct table *table, uint64_t id);
/* The live process of that PID, else the one that ended last, else NULL. */
struct process *table_find_pid(const struct table *table, pid_t pid);
