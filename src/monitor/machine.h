/* The real parts of a collector: the probe, the planter, the readers, and the threads of those. */
#pragma once

#include "monitor/parts.h"

struct machine;

/* Keeps the pointer. */
struct machine *machine_open(const struct monitor_options *options, struct error *err);
/* Returns within a moment. It leaves what a blocked thread may use, and probes that must stay. */
void machine_close(struct machine *machine);
struct parts *machine_parts(struct machine *machine);

/* An eventfd that is written whenever the collector has something to do. */
int machine_wake_fd(const struct machine *machine);
/* Any thread may call these two. The second tells whether names have come since its last call. */
void machine_wake(struct machine *machine);
bool machine_take_named(struct machine *machine);

/* Of those that have been closed. */
void machine_remove_probes_left(void);
