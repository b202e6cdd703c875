/*
 * The rows of the Threads tab. Threads that have like names and do the same thing fold into one
 * group, and those that wait for another thread stand under it.
 */
#pragma once

#include "model/service.h"
#include "model/wait_graph.h"
#include "ui/outline.h"

enum {
	THREAD_NAME_SIZE = 128,
};

/* A thread, a group of threads, or a group of parked goroutines or tasks. */
struct thread_node {
	char name[THREAD_NAME_SIZE];   /* in a group, '#' stands for numbers that differ */
	const struct process *process; /* of `thread` */
	const struct thread *thread;   /* in a group, the one that has waited longest; or NULL */
	const struct parked_group *parked; /* where there is no `thread` */
	const struct wait_node *link;	   /* `thread` in the graph; or NULL */
	const struct stack *stack;
	const struct frame
		*frame; /* the innermost call of the application, or the nearest to one */
	const struct frame *creator; /* the line that asked for it, or NULL */
	enum activity activity;
	size_t count;
	uint64_t since_ns, start_ns;	   /* the earliest; 0 where unknown */
	double cpu_percent;		   /* negative where unknown */
	bool named;			   /* by itself, not just after its process */
	bool foreign;			   /* of another process, and here since it is waited for */
	bool at_fault;			   /* a finding names it */
	bool objects_differ, peers_differ; /* among the members */
	bool has_waiters;

	/* For thread_tree.c. */
	uint64_t key;
	pid_t parent_tid;
	size_t first_member;
};

typedef VEC(struct thread_node) thread_node_vec;
/* For qsort_r() on nodes. */
typedef int thread_order_fn(const void *a, const void *b, void *context);

struct thread_rows {
	const process_vec *processes;
	const struct wait_graph *graph; /* or NULL */
	thread_order_fn *order;
	void *context;
};

/* Refills `nodes`, which point into the processes and the graph, and fills the empty `shape`. */
void thread_tree_build(const struct thread_rows *rows, thread_node_vec *nodes,
		       outline_shape *shape);

/* Low for what explains a hang, high for what is idle. */
int thread_tree_rank(const struct thread_node *node);
/* How many threads it stands for or holds up. */
size_t thread_tree_weight(const struct thread_node *node);
