/* Decides which findings about waiting hold, from the threads of every process. */
#pragma once

#include "model/table.h"

struct detectors;

struct detectors *detectors_new(void);
void detectors_free(struct detectors *detectors);

/*
 * Called after each look at the threads, with `time_ns` and every row's `thread_list` current.
 * Replaces the findings about waiting of each process, and leaves its others. Looks come once a
 * second whatever the refresh interval, or four times a second while this returns true.
 */
bool detectors_run(struct detectors *detectors, struct table *table);
