/* Turns the kernel's running totals into each row's totals, rates, windows and histograms. */
#pragma once

#include "monitor/internal.h"

/* All need the lock held, and `table.time_ns` set. */

/* Reads the maps. */
void counts_read(struct monitor *monitor);
/* Without BPF: takes the changes in the number of threads for spawns and exits. */
void counts_infer(struct monitor *monitor);
/* Sets the rates since the last regular refresh; for a regular one, starts the next interval. */
void counts_rates(struct monitor *monitor, bool regular);

/* Where the window starts; 0 if it has no start. */
uint64_t counts_window_start(const struct monitor *monitor);
