/*
 * Reads the goroutines that have no thread, and groups those that are alike.
 *
 * The program runs on meanwhile, and its stacks move as they grow and shrink. So a goroutine's
 * runtime.g is read before and after its stack, and the stack counts only if the two agree. The
 * runtime counts each goroutine's switches, so one that ran and parked again is noticed. By the
 * same sign, a goroutine that has not run since the last pass keeps the stack that it had then.
 */
#pragma once

#include "stack/go/program.h"
#include "stack/target.h"

enum {
	GO_MOST_GOROUTINES = 1 << 21,
};

/* target_rule() and target_locate(), which a fuzzer replaces. */
struct go_code {
	struct target *target;
	const struct rule *(*rule)(struct target *target, uint64_t address);
	const struct location *(*locate)(struct target *target, uint64_t address);
};

struct goroutines;

/* The runtime's own dates are believed only if it shares our monotonic clock. */
struct goroutines *goroutines_new(struct go_program *program, struct go_code code, bool same_clock);
void goroutines_free(struct goroutines *goroutines);
/* One pass over all of them. False if there are more than GO_MOST_GOROUTINES. */
bool goroutines_each(struct goroutines *goroutines, parked_fn *visit, void *context);
