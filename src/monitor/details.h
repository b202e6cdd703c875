/*
 * What takes files in /proc to learn: the command line, the cgroup and the unit. They are read
 * once for each program image, and only for rows that need them.
 */
#pragma once

#include "monitor/processes.h"
#include "monitor/users.h"

struct details;

struct details *details_new(const struct parts *parts, struct processes *processes,
			    struct users *users);
void details_free(struct details *details);

/* From now on this process gets them; with NULL, every row does. */
void details_want(struct details *details, struct tracked *tracked);
/* Asks for those that rows lack, and gives rows the names of their users. */
void details_update(struct details *details);
/* Whether any have come since the last call. */
bool details_take_news(struct details *details);

/* After an exec. */
void details_outdate(struct tracked *tracked);
void details_forget(struct tracked *tracked);
