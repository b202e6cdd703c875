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

/*
 * For where there is no finding: what was checked, and then what could not be, in all of a table
 * or in `only`. Translated sentences, of which the first fits a line. The caller frees them.
 */
char *detectors_describe_checks(const struct table *table, const struct process *only);
