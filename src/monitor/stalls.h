/* Marks the processes that a job has blocked on as unreadable, until that job comes back. */
#pragma once

#include "monitor/processes.h"

struct stalls;

struct stalls *stalls_new(const struct parts *parts, struct processes *processes);
void stalls_free(struct stalls *stalls);
/* Returns whether any row has changed. */
bool stalls_update(struct stalls *stalls);
