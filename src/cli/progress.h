/* A recording's progress, on one line of standard error if that is a terminal. Nothing is owned. */
#pragma once

#include <stdint.h>

enum {
	PROGRESS_STEP_NS = 250 * 1000 * 1000, /* how often it is worth showing */
};

/* `duration_ns` is 0 for a recording with no set end. */
void progress_show(uint64_t elapsed_ns, uint64_t duration_ns);
void progress_clear(void);
