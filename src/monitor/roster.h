/* Which processes are in scope, which have ended, and which are rows of the table. It owns them. */
#pragma once

#include "monitor/internal.h"

/* Makes it if it is new, as yet unlisted. */
struct tracked *roster_get(struct monitor *monitor, const struct abi_process_key *key);
struct tracked *roster_find(const struct monitor *monitor, const struct abi_process_key *key);
struct target *roster_target(struct monitor *monitor, struct tracked *tracked);

/* Takes in a fork, an exec or an exit. */
void roster_take_record(struct monitor *monitor, const struct abi_life_record *record);

/* Lists the processes in scope and updates their rows. Returns how many live. Takes the lock. */
size_t roster_census(struct monitor *monitor);

/* The rest need the lock held. */

/* Makes it a row, with these facts. */
void roster_list(struct monitor *monitor, struct tracked *tracked, const struct abi_facts *facts);
struct usage roster_usage(const struct abi_facts *facts);
bool roster_any_alive(const struct monitor *monitor);
/* Marks the rows of those that have ended, and drops those that have been shown long enough. */
void roster_retire(struct monitor *monitor, bool regular);
void roster_free(struct monitor *monitor);
