/* Takes raw samples of threads, running or asleep, and stops none. One thread calls at a time. */
#pragma once

#include "probe/sample.h"
#include "probe/spawns.h"

struct sampler;

struct sampler *sampler_open(struct spawns *spawns, struct error *err);
void sampler_close(struct sampler *sampler);

/* Whether the kernel can list one process's threads without visiting all others (6.1). */
bool sampler_lists_by_process(const struct sampler *sampler);

/* `detail` is NULL unless the thread is off the CPU and has run since it was last listed. */
typedef void sampler_list_fn(void *context, const struct abi_thread *thread,
			     const struct abi_detail *detail);

/*
 * Visits the threads of these processes; if they are very many, of others too. A thread that exits
 * under the kernel's cursor can end a listing early, so ask sampler_find() after one that was
 * expected and not visited.
 */
bool sampler_list(struct sampler *sampler, const pid_t *pids, size_t count, sampler_list_fn *visit,
		  void *context);

/* Brings a listed thread's state up to date. False if it has gone. */
bool sampler_find(struct sampler *sampler, struct abi_thread *thread);

enum sampler_result {
	SAMPLER_TAKEN,
	SAMPLER_GONE,
	SAMPLER_MISSED, /* it would not hold still, or its memory cannot be read */
};

/*
 * Takes registers and a stack of one instant, and updates `thread` to that instant. `detail` is
 * from the listing, or NULL. The sample holds until the next call, and points at `thread`.
 */
enum sampler_result sampler_take(struct sampler *sampler, struct abi_thread *thread,
				 const struct abi_detail *detail, struct raw_sample *sample);
