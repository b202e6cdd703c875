/* Has the reader make a tick, and brings the threads of its processes up to date from it. */
#pragma once

#include "monitor/inspect.h"
#include "monitor/threads.h"

/* `tick` is NULL if the reader stalled. */
typedef void tick_done_fn(void *context, const struct tick *tick);

struct tick_order {
	const struct parts *parts;
	struct processes *processes;
	struct inspector *inspector;
	bool only_notes; /* take no samples */
	tick_done_fn *done;
	void *context;
};

/* Takes over what `tick` points to. A look waits for all other work of the reader's. */
void tick_post(const struct tick_order *order, const struct tick *tick);
