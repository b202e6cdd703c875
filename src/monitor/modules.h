/* The collector's modules, and how news of a process reaches each of them. */
#pragma once

#include "monitor/events.h"
#include "monitor/looks.h"
#include "monitor/refresh.h"
#include "monitor/stalls.h"

struct modules {
	const struct parts *parts;
	struct processes *processes;
	struct users *users;
	struct details *details;
	struct counts *counts;
	struct inspector *inspector;
	struct creations *creations;
	struct events *events;
	struct headroom *headroom;
	struct refresh *refresh;
	struct ticks *ticks;
	struct looks *looks;
	struct stalls *stalls;

	bool exit_heard; /* since it was last cleared */
	bool drained;	 /* the same: a ring had something */
};

/* It must not move afterwards. */
void modules_open(struct modules *modules, const struct parts *parts);
void modules_close(struct modules *modules);
/* Empties the rings, and posts the stacks that were in them. Returns when creations are next due.
 */
uint64_t modules_drain(struct modules *modules);
/* Forgets counts, sites and findings. */
void modules_reset(struct modules *modules);
