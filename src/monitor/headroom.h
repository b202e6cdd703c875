/*
 * Completes each process's limit, and its findings about spawns, from cgroups and the kernel's
 * settings. It runs over thousands of idle rows, so it asks for no file for each.
 */
#pragma once

#include "monitor/processes.h"
#include "monitor/users.h"

struct headroom;

struct headroom *headroom_new(const struct parts *parts, struct processes *processes,
			      struct users *users);
void headroom_free(struct headroom *headroom);

/* The three steps of a refresh. The first sets the table's `tasks` and `tasks_max`. */
void headroom_begin(struct headroom *headroom, const struct machine_limits *machine);
/*
 * Once counts, sites and `usage` are current: sets each `limit`, and posts look-ups for what a
 * finding would quote. Call it again when those are done, since one answer can raise the next.
 */
void headroom_gather(struct headroom *headroom);
void headroom_diagnose(struct headroom *headroom);
