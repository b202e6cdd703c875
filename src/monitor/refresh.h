/*
 * A refresh of the table, in stages. Between them it waits a moment for the jobs that it needs,
 * such as the stacks behind the counts that it has read, and goes on without those that are late.
 */
#pragma once

#include "monitor/counts.h"
#include "monitor/creations.h"
#include "monitor/headroom.h"

enum refresh_kind {
	REFRESH_REGULAR, /* an interval has passed: it starts the next, for rates and trends */
	REFRESH_BETWEEN, /* for findings alone, so that none depends on the interval */
	REFRESH_FINAL,	 /* out of turn, with rates; it waits for every job however long it takes */
};

struct refresh_steps {
	const struct parts *parts;
	struct processes *processes;
	struct counts *counts;
	struct creations *creations;
	struct details *details;
	struct headroom *headroom;
	/* Empties the rings, and posts the stacks that were in them. */
	void (*drain)(void *context);
	void *context;
};

struct refresh;

struct refresh *refresh_new(const struct refresh_steps *steps);
void refresh_free(struct refresh *refresh);

/* None may be under way. The row of the process `kept` stays even if that has ended. */
void refresh_begin(struct refresh *refresh, enum refresh_kind kind, uint64_t kept);
/* Goes on as far as it can. Returns when to call again, or 0 once none is under way. */
uint64_t refresh_continue(struct refresh *refresh);
/* The errno of the last listing of processes; 0 if it was whole. */
int refresh_listing_error(const struct refresh *refresh);
