/*
 * Follows each sampled creation from its creator's stack to its thread's exit, and adds what it
 * learns to the site. The records of one creation share a ticket, and may come in any order.
 */
#pragma once

#include "monitor/details.h"
#include "monitor/inspect.h"

struct creations;

struct creations *creations_new(const struct parts *parts, struct processes *processes,
				struct inspector *inspector, struct details *details);
void creations_free(struct creations *creations);

/* ABI_MAPPING to ABI_THREAD_EXIT. */
void creations_take_record(struct creations *creations, const struct abi_record *record,
			   size_t size);
/* Has the stacks that are waiting unwound, and new threads named. Returns when to call again. */
uint64_t creations_run(struct creations *creations);
/* Before an exec is taken in: the stacks that wait are of an image that /proc no longer shows. */
void creations_seal(struct creations *creations, struct tracked *tracked);
/* Lets go of the tickets of threads that have ended, but for those opened since that instant. */
void creations_sweep(struct creations *creations, uint64_t kept_ns);
/* Whether any stack is still to be unwound. */
bool creations_are_pending(const struct creations *creations);

/* Where a creation came from, by its ticket if that is still known, else by its route; or NULL. */
const struct site *creations_site(const struct tracked *tracked, uint64_t route, uint64_t ticket);

/* Drops its tickets, as its sites are about to be freed or will change no more. */
void creations_forget(struct tracked *tracked);
