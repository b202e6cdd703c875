/*
 * Waiting for things to be final, without blocking: for the stacks in the rings, for a look at the
 * threads, for names, and for a last refresh. It also keeps the reader's caches tidy.
 */
#pragma once

#include "monitor/modules.h"

enum settling {
	SETTLE_TABLE,
	SETTLE_RECORDING,
};

/* What settling wants of the collector after a step. */
enum settle_need {
	SETTLE_NOTHING,
	SETTLE_REFRESH, /* begin a final one */
	SETTLE_PUBLISH,
};

struct settle;

struct settle *settle_new(struct modules *modules);
void settle_free(struct settle *settle);

void settle_begin(struct settle *settle, enum settling what);
/* Call it only between refreshes. */
enum settle_need settle_continue(struct settle *settle);
/* From now on, names and looks are not waited for. */
void settle_stop_waiting(struct settle *settle);
bool settle_is_done(const struct settle *settle);

/* Has the reader close what is idle; and, where it has no threads, look up some names. */
void settle_tidy(struct settle *settle);
/* Whether the last tidying found names still pending. */
bool settle_lacks_names(const struct settle *settle);
