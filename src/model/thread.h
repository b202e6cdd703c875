/*
 * The threads of one process at one look. A list owns its threads' text and stacks. Once it is
 * built it never changes, so snapshots and threads share it by counting references.
 */
#pragma once

#include <sys/types.h>

#include "model/stack.h"
#include "model/wait.h"
#include "util/vec.h"

struct thread {
	pid_t tid;
	const char *name; /* the runtime's, else the kernel's; equal pointers within one list */
	char state;	  /* as ps shows it: R, S, D, T, t */
	enum activity activity;
	const char *note;	   /* "holds the GIL", translated and interned; or NULL */
	const struct stack *stack; /* of its latest sample; NULL if there is none */

	/* It has had this activity, wait and stack since then, if not longer; 0 where unknown. */
	uint64_t since_ns;
	/* `since_ns` is from the kernel's record of when it last ran, not from our first look. */
	bool dated;
	/* It has not gone to sleep of its own accord since then; 0 if it is asleep. */
	uint64_t awake_ns;
	/* When its wait was last read. Two readings that agree confirm a cycle. */
	uint64_t read_ns;

	/* Totals over its life. */
	uint64_t cpu_ns, queued_ns, sleeps;
	double cpu_percent; /* over about the last second; negative where unknown */
	uint64_t start_ns;
	pid_t creator;			   /* 0 where its creation was not seen */
	const struct stack *creator_stack; /* or NULL */

	struct wait wait;
};

/* Goroutines, virtual threads, greenlets or tasks that have no thread, and are alike. */
struct parked_group {
	uint64_t count;
	const char *name;   /* interned: "goroutine", "greenlet", ... */
	const char *reason; /* interned, in the runtime's words; or NULL */
	enum activity activity;
	enum wait_kind kind;
	uint64_t wait_id;  /* as in struct wait, where all wait for one thing; else 0 */
	uint64_t since_ns; /* the longest has waited since then, if not longer; 0 where unknown */
	const struct stack *stack;
	const struct location *created_by; /* the `go` statement; or NULL */
};

struct thread_list {
	atomic_uint references;
	VEC(struct thread) threads; /* by thread id */
	VEC(struct parked_group) parked;
	VEC(const char *) notes; /* why frames are missing, as note.h makes them; only for a dump */
	uint64_t parked_ns;	 /* when those were read; 0 if they never were */
	bool not_kept; /* it is empty because history kept only the counts of these threads */

	struct stack_pool stacks;
	struct hash names;
	struct arena storage;
};

/* With one reference. */
struct thread_list *thread_list_new(void);
/* These copy the text and the stacks. Add threads in any order, then call thread_list_finish(). */
void thread_list_add(struct thread_list *list, const struct thread *thread);
void thread_list_add_parked(struct thread_list *list, const struct parked_group *group);
void thread_list_finish(struct thread_list *list);

/* Both take NULL. Any thread may call. */
const struct thread_list *thread_list_hold(const struct thread_list *list);
void thread_list_release(const struct thread_list *list);

/* NULL if it is not there, or there is no list. */
const struct thread *thread_list_find(const struct thread_list *list, pid_t tid);
