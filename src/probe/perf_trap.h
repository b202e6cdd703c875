/*
 * Catches a runnable thread without BPF. A timer that runs only while the thread is on a CPU fires
 * once, and the kernel copies its registers and stack in that interrupt. The thread is not stopped.
 */
#pragma once

#include "probe/perf_ring.h"
#include "probe/sample.h"

struct perf_trap {
	struct perf_ring ring;
	bool was_on_cpu; /* when the trap was set */
};

struct perf_catch {
	uint64_t words[8 * 1024];
};

/* False, with errno set, on failure: EACCES where perf is not allowed. */
bool perf_trap_set(struct perf_trap *trap, pid_t tid);
void perf_trap_remove(struct perf_trap *trap);

/*
 * Waits for at most `wait_ns`. If the thread was caught, sets the sample's registers, but for the
 * thread pointer, and its stack, which lies in `room`.
 */
bool perf_trap_take(struct perf_trap *trap, uint64_t wait_ns, struct perf_catch *room,
		    struct raw_sample *sample);

/*
 * The kernel patches its scheduler for the first event on any thread, and again a second after the
 * last has gone. An event on ourselves spares it that. Returns a descriptor, or -1.
 */
int perf_trap_keep_ready(void);
