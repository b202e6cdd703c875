/* The collector: what it does at each step, and what wakes it. */
#pragma once

#include "monitor/internal.h"

bool loop_open(struct monitor *monitor, struct error *err);
/* Starts the thread, if one can be had. */
void loop_start(struct monitor *monitor);
void loop_stop(struct monitor *monitor);
void loop_close(struct monitor *monitor);

/* Any thread may call these two. */
void loop_wake(struct monitor *monitor);
void loop_announce(struct monitor *monitor, unsigned int news);

/* With `work` held. */

/* Empties the rings. Returns whether there was anything in them. */
bool loop_drain(struct monitor *monitor);
/* Only a regular refresh starts a new interval for rates and trends. */
void loop_refresh(struct monitor *monitor, bool regular);
