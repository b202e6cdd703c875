/* What each finding about spawns holds. Plain values, which point only to frames and interned text.
 */
#pragma once

#include "model/cpu_users.h"
#include "model/diagnosis.h"
#include "model/origin.h"

/* The site most to blame. With none, only `runtime` is set. */
struct blame {
	struct origin origin;
	int percent;		 /* of the blame that is that site's */
	const char *thread_name; /* NULL where it is unknown, or the process's own */
	bool many_pools;	 /* its threads' names number a new executor for each few of them */
	int64_t stack_size;	 /* 0 or less where unknown */
	const char *runtime;	 /* the process's, or NULL */
};

/* A limit, and who uses it up. */
struct limit_use {
	struct limit limit;
	struct limit_users limit_users; /* zeroed where unknown */
	pid_t pid;
	int64_t threads; /* the process's own */
	bool alive, leaks;
};

struct failing_figures {
	struct blame blame;
	struct limit_use use; /* its limit is LIMIT_NONE if none refused */
	uint64_t count;
	int error;	    /* the latest, or 0 */
	int64_t stack_size; /* that the latest asked for; -1 where unknown */
};

struct near_limit_figures {
	struct blame blame;
	struct limit_use use;
};

struct leak_figures {
	struct blame blame;
	struct leak leak;
	struct limit limit; /* that it meets; LIMIT_NONE where unknown */
	bool refused;	    /* that limit already refuses creations */
	uint64_t now_ns;
};

struct slow_figures {
	struct blame blame;
	struct tally recent;
	int64_t median_ns, slowest_ns; /* -1 where unknown */
};

struct slow_cpu_figures {
	struct slow_figures slow;
	struct cpu_users users;
	const char *throttled; /* the owner of a CPU quota that has been used up, or NULL */
};

struct churn_figures {
	struct blame blame;
	uint64_t short_lived, exited, span_ns;
	int64_t median_life_ns, creating_ns; /* -1 where unknown */
};

struct big_stacks_figures {
	struct blame blame;
	int64_t stacks, bytes;
	int64_t address_space_max;
};
