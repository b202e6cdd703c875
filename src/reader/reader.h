/*
 * Reads targets: their mappings, files and memory. Any of that can block for ever, so a reader has
 * a thread of its own, and shares nothing that changes. If it blocks, the collector leaves it
 * behind and opens another, which knows nothing yet: all that a reader keeps is a cache.
 *
 * Each request is a struct with the question above and the answer below.
 */
#pragma once

#include "planter/planter.h"
#include "reader/tick.h"

struct inspection {
	struct image_key image;
	bool plan_only; /* ask the runtime again, and leave mappings and probes as they are */
	bool wants_plan;
	bool leader_exited, replant; /* for the planter */

	bool readable;
	enum libc libc;
	const char *runtime;  /* interned, or NULL */
	int64_t thread_limit; /* the runtime's own; -1 if it has none */
	bool planned;	      /* no better plan is to come */
	struct abi_plan plan;
};

/* The records of one sampled creation. */
struct creator {
	uint64_t ticket;
	struct abi_stack_record *record;
	struct abi_interp_record *interp; /* or NULL */
	struct abi_outcome_record *outcome;

	const struct stack *stack;    /* in the pool of its unwinding; may be empty */
	const struct location *start; /* NULL where no probe saw the creation */
	int64_t stack_size;	      /* -1 where unknown */
};

struct unwinding {
	struct image_key image;
	bool sealed;   /* the process has since run another program, which is what /proc shows */
	bool last_try; /* unwind with whatever mappings are known */
	VEC(struct creator) creators;

	bool read_maps; /* from /proc, so the answer is wrong if the process had just execed */
	bool try_again; /* nothing was done: the process has gone, and BPF is sending its mappings
			 */
	const char *runtime;
	struct stack_pool stacks;
};

struct naming {
	uint64_t ticket, thread_pointer;
	pid_t own_tid;

	char name[128]; /* the runtime's; empty where it has none */
};

/* Asked before each process is touched. False means that it must be left alone. */
typedef bool reader_enter_fn(void *context, uint64_t process_id);

struct reader;

struct reader_ops {
	/* Must not block. `setup` outlives every reader. */
	struct reader *(*open)(void *setup);
	void (*close)(struct reader *reader);

	void (*inspect)(struct reader *reader, struct inspection *inspection);
	/* For a process that may end before its mappings can be read. */
	void (*add_mapping)(struct reader *reader, const struct image_key *image,
			    const struct abi_mapping_record *record);
	void (*unwind)(struct reader *reader, struct unwinding *unwinding);
	void (*name_threads)(struct reader *reader, const struct image_key *image,
			     struct naming *namings, size_t count);
	void (*sample)(struct reader *reader, struct tick *tick, reader_enter_fn *enter,
		       void *context);
	/* Fills in only the notes of each process. */
	void (*annotate)(struct reader *reader, struct tick *tick);

	/* For a process that has ended. */
	void (*forget)(struct reader *reader, uint64_t process_id);
	/* Closes what has been idle. Returns whether every location has its final name. */
	bool (*tidy)(struct reader *reader);
};

/* The `setup` of local_reader, which reads this machine's processes. */
struct reader_setup {
	struct spawns *spawns;	 /* NULL without BPF */
	struct planter *planter; /* or NULL */
	/* Called on any thread when locations have got their names. */
	void (*named)(void *context);
	void *context;
};

extern const struct reader_ops local_reader;
