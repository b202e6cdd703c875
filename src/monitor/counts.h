/* Turns the kernel's running totals into each row's totals, rates, windows and histograms. */
#pragma once

#include "monitor/processes.h"

struct counts;

struct counts *counts_new(const struct parts *parts, struct processes *processes);
void counts_free(struct counts *counts);

/* Reads the totals as of the table's `time_ns`. A failure keeps `machine_tasks`. */
void counts_read(struct counts *counts, int64_t machine_tasks);
/* Gives each failure the stack size of its site, once that is known. */
void counts_describe_failures(const struct table *table);
/* Sets the rates since the last regular refresh; for a regular one, starts the next interval. */
void counts_set_rates(struct counts *counts, bool regular);
/* Forgets the counts, sites and findings of every row. */
void counts_reset(struct counts *counts);

/* Whether its counts have changed since the last call. */
bool counts_take_moved(struct tracked *tracked);
void counts_end(struct tracked *tracked);
void counts_forget(struct tracked *tracked);
