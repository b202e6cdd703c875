/* Keeps the CPU quota of each process up to date, for as long as it wants a CPU. */
#pragma once

#include "monitor/processes.h"

/* Asks for those that are due. Call it about once a second. */
void quotas_update(const struct parts *parts, struct processes *processes);
