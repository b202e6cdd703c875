/*
 * Decides when to look into each new program image, so that the latency probes get into its C
 * library and BPF gets a plan for its interpreter. A young process is inspected again and again,
 * since it maps its libraries and starts its runtime only after the exec.
 */
#pragma once

#include "monitor/processes.h"

struct inspector;

struct inspector *inspector_new(const struct parts *parts, struct processes *processes);
void inspector_free(struct inspector *inspector);

/* Turns the planter on or off. */
void inspect_set_latency(struct inspector *inspector, bool on);

/* These only schedule. */
void inspect_new_image(struct inspector *inspector, struct tracked *tracked, uint64_t since_ns);
/* The thread that its own probes are tied to has gone. */
void inspect_without_leader(struct inspector *inspector, struct tracked *tracked);
/* `probed` is false if no probe saw that creation. */
void inspect_after_spawn(struct inspector *inspector, struct tracked *tracked, bool probed,
			 bool has_runtime);
/* Asks a runtime for its plan: again, or with `if_none` only if it has yet to give its last. */
void inspect_plan(struct inspector *inspector, struct tracked *tracked, bool if_none);

/* After a shared probe was removed: the next process of any program may need it again. */
void inspect_forget_programs(struct inspector *inspector);

/* Posts the inspections that are due. Returns when the next is. */
uint64_t inspect_run(struct inspector *inspector);
/* Whether some process has yet to be inspected for the first time. */
bool inspect_is_behind(const struct inspector *inspector);

/* For a process that has ended. */
void inspect_forget(struct tracked *tracked);
