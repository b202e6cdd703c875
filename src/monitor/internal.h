/*
 * What the files of the monitor share. Whoever holds `work` may use all of it; that is the
 * collecting thread, but for a few slow requests. The model changes only under `lock` too.
 */
#pragma once

#include <pthread.h>

#include "monitor/monitor.h"
#include "probe/spawns.h"
#include "stack/target.h"

#define NEVER UINT64_MAX

/* A process in scope. */
struct tracked {
	struct process process; /* first, so that a row leads back here */
	struct abi_process_key key;
	struct abi_image image;
	struct target *target; /* opened by roster_target() */

	/* roster.c */
	unsigned int misses; /* censuses in a row that did not meet it */
	bool listed;	     /* it is a row of the table */
	bool pinned;	     /* the user named it, so its row stays */
	bool exit_seen;	     /* its last thread has begun to exit */
	bool leader_exited;
	bool shown_ended;

	/* details.c */
	bool wants_details, has_details;

	/* counts.c */
	struct abi_activity *counted; /* the map's value as last read */
	struct tally marked;	      /* the totals at the last regular refresh */
	int64_t threads_before;
	uint64_t cpu_ns, cpu_time_ns;
	bool active; /* its counts moved in this refresh */

	/* creations.c and sites.c */
	bool maps_stale, sites_stale;
	struct hash routes, tickets;
	size_t unnamed_tickets;

	/* inspect.c */
	uint64_t inspect_ns; /* 0 when none is due */
	uint64_t image_ns;   /* when it began to run this image, at the latest */
	uint64_t inspected_ns;
	bool must_inspect, looked_after_spawn;
	bool has_plan, planned; /* `planned`: no better plan is to come */
	bool replant;		/* the thread that its own probes are tied to has gone */

	/* threads.c */
	struct hash threads;
	uint64_t tick_begun;
	unsigned int parked_weight;
};

typedef VEC(struct tracked *) tracked_vec;

struct monitor {
	struct source source;
	uint64_t samples_taken_ns;
	struct monitor_options options;
	struct table table;
	pthread_mutex_t work, lock;

	struct spawns *spawns; /* NULL without privilege */
	struct procfs *procfs; /* in its place */
	struct walker *walker;
	struct headroom *headroom;
	struct creations *creations;
	struct inspector *inspector;
	struct events *events;
	struct sinks *sinks;
	struct ticks *ticks;

	struct hash tracked; /* by a hash of the key */
	uint64_t last_id;
	uint64_t census_ns;    /* when the last one began */
	uint64_t end_check_ns; /* when to see whether the scope is empty */
	uint64_t counting_ns;  /* when counts were last reset */
	uint64_t marked_ns;    /* the last regular refresh */
	struct tally marked;
	bool has_rates;
	pid_t own_pid;
	uint64_t own_cpu_ns;
	bool held_has_started; /* the started COMMAND is no longer a copy of threadtop */

	/* Requests, under `lock`. */
	VEC(uint64_t) detail_requests;
	bool latency_wanted;

	/* loop.c */
	int work_fd, timer_fd, wake_fd, news_fd;
	pthread_t thread;
	bool threaded;
	atomic_bool stopping;
	atomic_uint news;
	uint64_t next_refresh_ns, next_drain_ns;
};

/* Whether the scope is a set of processes that can run out. */
static inline bool monitor_scope_is_finite(const struct monitor *monitor)
{
	const struct scope *scope = &monitor->options.scope;

	return (scope->pid_count || scope->held) && !scope->comm && !scope->cgroup;
}

/* Adds a line to the table's notices, unless it is there. Takes the lock. */
void monitor_notice(struct monitor *monitor, const char *line);
