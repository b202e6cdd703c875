/* What takes files in /proc to learn, read once for each image and only for rows that need it. */
#pragma once

#include "monitor/internal.h"

/* Reads them for the rows that were asked for or have spawned. Returns whether there were any. */
bool details_read(struct monitor *monitor);
/* Takes the lock. */
void details_read_one(struct monitor *monitor, struct tracked *tracked);
