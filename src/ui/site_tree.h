/*
 * The sites of a process as a tree: a node for each start function and line that asks for it, and
 * under that the calls that led there, innermost first. It points into the process's sites.
 */
#pragma once

#include "model/origin.h"
#include "model/process.h"
#include "ui/outline.h"

/* The sum of the sites whose creations pass through one call. */
struct site_node {
	const struct frame *frame; /* the call; in a top node the start function, or NULL */
	bool top;
	struct origin origin;
	const struct site *largest;
	struct tally total;
	uint64_t alive;
	double rate;
	int64_t latency_p50, latency_p99, lifetime_p50; /* -1 where unknown */
	int error;
	bool estimated;
};

typedef VEC(struct site_node) site_node_vec;
typedef int site_order_fn(const struct site_node *a, const struct site_node *b, void *context);

/* Refills `nodes`, and fills the empty `shape` to match. Ties in `order` go by spawns. */
void site_tree_build(const struct process *process, site_order_fn *order, void *context,
		     site_node_vec *nodes, outline_shape *shape);
