/*
 * The threads of a process with like ones folded into groups: those whose names differ only in
 * digits or, where they have taken no name, that began in the same function.
 */
#pragma once

#include "model/thread.h"
#include "ui/outline.h"

/* A thread, or a group. A group takes after the commonest kind of its members. */
struct thread_node {
	const struct thread *thread; /* among those given; in a group, one of that kind */
	const char *name;	     /* interned; in a group, with the digits that differ folded */
	const struct frame *top;     /* the innermost call of the application, or NULL */
	const struct frame *creator; /* the line that asked for it, or NULL */
	const char *wait_on;   /* in a group, only if all that are `alike` share it; or NULL */
	size_t count;	       /* 1 in a thread */
	size_t alike, running; /* of `count`: doing what `thread` does; on or ready for a CPU */
	double cpu_percent;    /* negative where unknown */
	uint64_t start_ns;     /* the earliest */
	bool named;	       /* by itself, not just after its process */

	uint64_t group_id;
	size_t first_member; /* for thread_tree.c */
};

typedef VEC(struct thread_node) thread_node_vec;
/* For qsort_r() on nodes. */
typedef int thread_order_fn(const void *a, const void *b, void *context);

struct thread_rows {
	const struct thread *threads;
	size_t count;
	const char *process_name;
	thread_order_fn *order;
	void *context;
};

/* Refills `nodes`, and fills the empty `shape` to match. */
void thread_tree_build(const struct thread_rows *list, thread_node_vec *nodes,
		       outline_shape *shape);

/* Of the locks whose holder is known, the one on which most threads wait. */
struct thread_queue {
	const struct thread *waiter; /* one of them, among those given; or NULL */
	size_t count;
};

struct thread_queue thread_tree_longest_queue(const struct thread_rows *list);
