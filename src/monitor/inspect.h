/*
 * Looks into each new program image: plants the latency probes in its C library, and hands BPF a
 * plan for its interpreter. A young process is looked at again and again, since it maps its
 * libraries and starts its runtime only after the exec.
 */
#pragma once

#include "monitor/internal.h"

struct inspector *inspector_new(void);
/* Removes the probes. */
void inspector_free(struct inspector *inspector);

/* Plants or removes the probes, and sets the table's `sight`. */
void inspect_set_latency(struct monitor *monitor, bool on);
bool inspect_latency_is_on(const struct monitor *monitor);

/* These only schedule. */
void inspect_new_image(struct monitor *monitor, struct tracked *tracked, uint64_t since_ns);
void inspect_soon(struct monitor *monitor, struct tracked *tracked);
/* `probed` is false if the latency layer did not see that creation. */
void inspect_after_spawn(struct monitor *monitor, struct tracked *tracked, bool probed);

/* Makes the inspections that are due, for at most about `most_ns`. Returns when the next is. */
uint64_t inspect_run(struct monitor *monitor, uint64_t most_ns);
/* Asks the runtime for its plan and its name now. Takes the lock. */
void inspect_runtime(struct monitor *monitor, struct tracked *tracked);
/* For a process that has ended. */
void inspect_forget(struct monitor *monitor, struct tracked *tracked);

/* Whether the pthread_create at this address is musl's. */
bool inspect_is_musl(const struct monitor *monitor, struct tracked *tracked, uint64_t address);
