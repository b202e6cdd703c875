/*
 * A tick: the threads of some processes at one instant. The collector fills in which processes it
 * wants, a reader adds what it finds, and then the tick is a plain value that consumers only read.
 *
 * A thread that has not run since it was last read comes without a stack, since its consumer has
 * that one still. That is what makes sleeping threads nearly free.
 */
#pragma once

#include "bpf/abi.h"
#include "model/thread.h"

/* One program image of one process. */
struct image_key {
	uint64_t process_id;
	pid_t pid, parent;
	uint32_t execs; /* rises when the process execs, which outdates all that was read of it */
};

enum sample_news {
	THREAD_SAME,	 /* the last reading holds */
	THREAD_NEW_WAIT, /* it has not run, and its wait was read again */
	THREAD_NEW,
	THREAD_UNREAD, /* it has run or is new, and was not read: over budget, or unreadable */
};

struct thread_reading {
	const struct stack *stack; /* NULL for THREAD_NEW_WAIT */
	const char *name;	   /* the same */
	const char *note;
	struct wait wait;
	uint64_t read_ns;
};

struct thread_sample {
	struct abi_thread listed;
	enum sample_news news;
	const struct thread_reading *reading; /* for THREAD_NEW and THREAD_NEW_WAIT */
};

struct tick_process {
	struct image_key image;
	bool unreadable;  /* only list its threads */
	bool with_parked; /* read the stacks that have no thread; false afterwards if they were not
			   */
	/* Threads that may be part of a finding, by id. They are read first, with lines and peers.
	 */
	VEC(pid_t) suspects;

	bool listed;	/* if not, the rest says nothing */
	bool unchanged; /* it has the same threads, and none has run; so there are no samples */
	size_t first, count; /* of the tick's samples: all its threads */
	VEC(struct parked_group) parked;
	const char *runtime; /* interned; NULL if it has none, or was not opened */
	/* With `with_notes`: why names or frames are missing, and the stripped files. Interned. */
	VEC(const char *) notes, stripped;
};

struct tick {
	/*
	 * True for a tick of a profile: every thread that has run is read, with kernel frames and
	 * lines. False for a light look, which reads what `budget_ns` of CPU time allows.
	 */
	bool every_thread;
	uint64_t budget_ns;
	bool with_notes;
	VEC(struct tick_process) processes;

	uint64_t time_ns; /* of the listing */
	uint64_t cost_ns;
	size_t never_read;   /* threads that the budget has not let be read even once */
	const char *failure; /* why there can be no samples; translated and interned; or NULL */
	VEC(struct thread_sample) samples;
	struct stack_pool stacks;
	struct arena storage;
};

/* Frees what it points to. */
void tick_release(struct tick *tick);
