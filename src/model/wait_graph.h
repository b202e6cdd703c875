/*
 * Who waits for whom at one look, over all processes of a table. A node is a thread, and its one
 * edge leads to the thread that must act first. A graph borrows from its table, which must not
 * change while the graph lasts.
 */
#pragma once

#include "model/table.h"

struct wait_node {
	const struct process *process;
	const struct thread *thread;
	struct wait_node *next; /* NULL where no thread is known to be waited for */
	bool probable;		/* `next` is inferred, or one of several that could end the wait */
	/* Another process that holds the lock or has the other end, if it is in the table. */
	const struct process *other;

	/* The end of its chain, which may be itself; of a cycle, the member with the lowest id. */
	const struct wait_node *root;
	size_t behind; /* threads whose chains lead through it, without the members of a cycle */
	bool in_cycle;
	/*
	 * The wait has no time limit, and every thread that could end it is deadlocked too. That
	 * is so by this look alone, whose waits were not all read at one instant.
	 */
	bool deadlocked;

	size_t waiters; /* used while the graph is built */
};

struct wait_graph {
	/* Every thread that is not idle, in the table's order; then idle ones that are waited for.
	 */
	VEC(struct wait_node *) nodes;
	size_t busy; /* how many are of the first sort */

	const struct table *table;
	struct hash by_tid, by_pid;
	struct arena storage;
};

struct wait_graph *wait_graph_new(const struct table *table);
void wait_graph_free(struct wait_graph *graph);

/* NULL for a thread that is idle and that nobody waits for. */
const struct wait_node *wait_graph_find(const struct wait_graph *graph, pid_t tid);
