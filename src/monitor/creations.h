/*
 * Follows each sampled creation from its creator's stack to its thread's exit, and adds what it
 * learns to the site. The records of one creation share a ticket, and may come in any order.
 */
#pragma once

#include "monitor/internal.h"

struct creations *creations_new(void);
void creations_free(struct creations *creations);

/* ABI_MAPPING to ABI_THREAD_EXIT. */
void creations_take_record(struct monitor *monitor, const struct abi_record *record, size_t size);

/*
 * Reads the mappings that waiting stacks need. If it returns true, drain the ring again before
 * creations_resolve(): a process that has gone left its mappings there.
 */
bool creations_read_maps(struct monitor *monitor);
/* Unwinds the stacks that are waiting. */
void creations_resolve(struct monitor *monitor);
/* Lets go of those whose threads have ended. */
void creations_sweep(struct monitor *monitor);
/* Gives sites the names that their live threads have taken. Returns when to call again. */
uint64_t creations_name_threads(struct monitor *monitor);

/* Where a creation came from, by its ticket if that is still known, else by its route; or NULL. */
const struct site *creations_site(const struct tracked *tracked, uint64_t route, uint64_t ticket);

/* None may be waiting. */
void creations_forget(struct tracked *tracked);
