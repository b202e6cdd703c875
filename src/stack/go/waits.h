/* Says what a parked goroutine, or a thread of Go's scheduler, waits for. */
#pragma once

#include "stack/go/program.h"
#include "stack/target.h"

struct go_wait {
	enum wait_kind kind;
	/* Whether the argument of the function that parked it points into what it waits for. */
	bool identified;
	uint8_t offset; /* how far into it */
};

/* `reason` may be NULL. The addresses are the process's, innermost first. */
struct go_wait go_wait_of_goroutine(const struct go_program *program, const char *reason,
				    const uint64_t *addresses, size_t depth);
void go_wait_of_thread(const struct go_program *program, const struct waiter *waiter,
		       struct wait_reading *reading);
