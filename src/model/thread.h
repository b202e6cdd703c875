/* A live thread of a process that is being sampled. Strings are interned unless they are arrays. */
#pragma once

#include <sys/types.h>

#include "model/stack.h"

struct thread {
	pid_t tid;
	const char *name;
	char state;	    /* as ps shows it: R, S, D, T, t */
	const char *wait;   /* the system call, "GIL" or "GVL"; NULL while running, or unknown */
	char wait_on[96];   /* the file, socket or futex, and who holds it; or empty */
	uint64_t held_lock; /* the address of that futex, where its holder is known; or 0 */
	const char *note;   /* "holds the GIL", translated; or NULL */
	double cpu_percent; /* over the last refresh; negative where unknown */
	uint64_t start_ns;
	pid_t creator;			   /* 0 where its creation was not seen */
	const struct stack *creator_stack; /* or NULL */
	const struct stack *stack;	   /* of its latest sample, or NULL */
};
