/* What a command asks of the monitor. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "model/idle.h"

/* With nothing set, every process in our PID namespace and below it. */
struct scope {
	const pid_t *pids;
	size_t pid_count;
	const char *const *names;
	size_t name_count;
	const char *cgroup;
	bool children;
	/* A forked child that waits to exec `held_program`, a path. Its descendants are in scope.
	 */
	pid_t held;
	const char *held_program;
};

/* Whether it is a set of processes that can run out. */
static inline bool scope_is_finite(const struct scope *scope)
{
	return (scope->pid_count || scope->held) && !scope->name_count && !scope->cgroup;
}

/* A probe for one process does not follow it into its children. */
static inline bool scope_shares_probes(const struct scope *scope)
{
	return !scope_is_finite(scope) || scope->children || scope->held;
}

struct monitor_options {
	struct scope scope;
	uint64_t refresh_ns;
	uint64_t window_ns; /* 0 for all */
	uint64_t sample_interval_ns;
	double budget_percent;		     /* of a core, for sampling; 0 for no limit */
	const struct idle_rules *idle_rules; /* those that the user added; or NULL */
	pid_t front;			     /* the other process of this threadtop; or 0 */

	bool counting;	  /* false, for a profile alone, leaves creations unseen */
	bool latency;	  /* plant probes */
	bool stacks;	  /* false turns off all reading of stacks */
	bool looks;	  /* look at every thread, for activities and the findings about waiting */
	bool thorough;	  /* looks have no budget, and read lines and peers of all at work */
	bool events;	  /* events may be asked for */
	bool all_details; /* read the command line, unit and user of every row */
	bool needs_bpf;	  /* fail, rather than fall back on perf and /proc */
};
