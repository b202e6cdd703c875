/*
 * Divides the exact counts of each route (see struct abi_route) among the sites whose stacks were
 * sampled on it. A tracked process owns its routes.
 */
#pragma once

#include "monitor/processes.h"

/* What was sampled of one site on one route. It lasts until the routes are forgotten or reset. */
struct share {
	struct site *site;
	struct tally sampled; /* weighted */
};

/* Whether a stack that is new to the process would get no site of its own. */
bool sites_are_full(const struct process *process);
/* Finds or makes the site and its share of the route. `stack` is NULL if it could not be kept. */
struct share *sites_share(struct tracked *tracked, uint64_t route, const struct location *start,
			  const struct stack *stack);

/* The site of a route; NULL if it has none yet, or several. */
const struct site *sites_of_route(const struct tracked *tracked, uint64_t route);
/* Any of them, for what they have in common: the start function and the stack size. */
const struct site *sites_first_of_route(const struct tracked *tracked, uint64_t route);

/* Reads the routes' counts. */
void sites_read(const struct parts *parts, struct processes *processes);
/* Brings every site's figures up to date, once the stacks behind those counts are in. */
void sites_update(const struct table *table);
/* Counts from now on. The sites must be about to be freed. */
void sites_reset(struct tracked *tracked);
/* Frees its routes; with a probe, deletes them in the kernel too. */
void sites_forget(struct probe *probe, struct tracked *tracked);
