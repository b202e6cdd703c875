/*
 * Where the screens get the model: from the monitor or, while the display is frozen, from a copy.
 * Draw only into the frame while it is locked; the frame is sent afterwards.
 */
#pragma once

#include "monitor/monitor.h"

struct feed {
	struct monitor *monitor; /* NULL where only a saved profile is shown */
	struct table *frozen;
};

const struct table *feed_lock(struct feed *feed);
void feed_unlock(struct feed *feed);
void feed_freeze(struct feed *feed, bool on);

/* All of a table but its processes. The caller frees the vector of notices. */
void feed_copy_figures(struct table *copy, const struct table *table);
/* A copy of all that a screen shows of a process, which needs no lock. */
struct process *feed_copy_process(const struct process *process);
void feed_free_process(struct process *copy);
