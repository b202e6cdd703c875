/*
 * Takes raw samples of threads, running or asleep, and stops none. One thread at a time uses a
 * sampler; samplers share nothing, so each thread may have its own. Only sampler_take() reads a
 * target's memory, so only it can block.
 */
#pragma once

#include "probe/sample.h"
#include "probe/spawns.h"

struct sampler;

struct sampler *sampler_open(struct spawns *spawns, struct error *err);
void sampler_close(struct sampler *sampler);

/* Whether the kernel can list one process's threads without visiting all others (6.1). */
bool sampler_lists_by_process(const struct sampler *sampler);

/* For the listings that follow; ABI_DETAILS_CHANGED at first. */
void sampler_want_details(struct sampler *sampler, enum abi_details which);
/* On at first. Without them a listing is cheaper; a thread in state D has them regardless. */
void sampler_want_kernel_frames(struct sampler *sampler, bool on);

/* `detail` may be NULL: see enum abi_details. */
typedef void sampler_list_fn(void *context, const struct abi_thread *thread,
			     const struct abi_detail *detail);

/*
 * Visits the threads of these processes, and rarely of others too; with NULL, of every process. A
 * thread that exits under the kernel's cursor can end a listing early, so ask sampler_find() after
 * one that was expected and not visited.
 */
bool sampler_list(struct sampler *sampler, const pid_t *pids, size_t count, sampler_list_fn *visit,
		  void *context);

/* Brings a listed thread's state, counts and times up to date. False if it has gone. */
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

/* For the rest of this folder: its programs, not loaded. NULL, with errno set, on failure. */
struct bpf_object *sampler_open_object(void);
