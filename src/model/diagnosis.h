/*
 * Follows a process's threads, stacks and limits over time, for its findings about spawns. What it
 * must remember between refreshes is in one flat block, which the process owns.
 */
#pragma once

#include "model/abandoned.h"
#include "model/growth.h"
#include "model/table.h"

struct holder {
	pid_t pid;
	char comm[16];
	int64_t count;
};

/* Who else uses a limit on tasks that processes share. A zeroed one is unknown. */
struct limit_users {
	enum limit_kind kind;
	int64_t used; /* of the limit, when this was found */
	int64_t zombies;
	struct holder reaper;  /* the parent of most zombies */
	struct holder largest; /* the process with most threads */
};

/* The stacks that were found among a process's mappings. */
struct stack_survey {
	int64_t threads;       /* that it had then; 0 if there has been no survey */
	int64_t address_space; /* the same */
	int64_t count, size;
	uint64_t example_end; /* of one in the midst of them */
	bool of_threads;      /* it is a thread's, and no fiber's */
};

enum leak_kind {
	LEAK_NONE,
	LEAK_THREADS,
	LEAK_UNJOINED, /* ended threads whose stacks stay */
	LEAK_SLOW,     /* live threads, at one site */
	/* These two were there when watching began, and fill a limit. They have no rise. */
	LEAK_OLD_THREADS,
	LEAK_OLD_UNJOINED,
};

struct leak {
	enum leak_kind kind;
	struct rise rise;
	int64_t level;		    /* the latest */
	struct abandoned abandoned; /* for LEAK_OLD_THREADS */
	struct limit ahead;	    /* the one that it will reach first; LIMIT_NONE where unknown */
	bool merged;		    /* the stacks take no mappings of their own */
};

struct diagnosis {
	/* Filled by whoever can read files. */
	struct limit refused; /* what refused the latest failure; LIMIT_NONE if none did */
	uint64_t refused_ns;  /* the failure that this is about */
	struct limit_users limit_users;
	struct stack_survey survey;

	/* The state of the process when it was last seen alive. */
	struct usage last_usage;
	int64_t stacks, stack_bytes;

	struct leak leak;
	struct usage first_usage;
	struct tally first_tally;
	uint64_t grew_ns; /* when its live threads last became more */
	struct growth live, unjoined, use;
	enum limit_kind use_kind;
	struct rise use_rise;
	uint64_t final_state; /* a hash of what the findings of an ended process were made from */
};

struct circumstances {
	const struct table *table;
	const struct machine_limits *machine;
	/* A limit that many share is a finding only for those that have a part in its use. */
	bool answers_for_limit;
};

/* Makes it if need be. */
struct diagnosis *diagnosis_of(struct process *process);
/* Whether the stacks of threads older than the watch could amount to a finding. */
bool diagnosis_wants_survey(const struct process *process);
bool diagnosis_has_big_stacks(const struct diagnosis *diagnosis);
/* Sets `findings`, and the time left of `limit`. */
void diagnosis_update(struct process *process, const struct circumstances *circumstances);
