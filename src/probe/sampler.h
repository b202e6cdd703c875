/*
 * Takes raw samples of threads, running or asleep, and stops none: through BPF, or else through
 * /proc and perf. One thread at a time uses a sampler; samplers share nothing, so each thread may
 * have its own. Only `take` reads a target's memory.
 */
#pragma once

#include "probe/sample.h"
#include "probe/spawns.h"

/* `detail` may be NULL: see enum abi_details. */
typedef void sampler_list_fn(void *context, const struct abi_thread *thread,
			     const struct abi_detail *detail);

struct sampler_listing {
	const pid_t *pids; /* their threads are visited, and rarely those of others too */
	size_t count;
	enum abi_details details; /* ABI_DETAILS_NONE also says that few threads will be taken */
	sampler_list_fn *visit;
	void *context;
};

enum sampler_result {
	SAMPLER_TAKEN,
	SAMPLER_GONE,
	SAMPLER_MISSED, /* it would not hold still, or its memory cannot be read */
	SAMPLER_DENIED, /* the kernel does not let us read it */
};

struct sampler;

struct sampler_ops {
	void (*close)(struct sampler *sampler);
	/*
	 * A thread that exits under the kernel's cursor can end a listing early, so call `find` for
	 * one that was expected and not visited.
	 */
	bool (*list)(struct sampler *sampler, const struct sampler_listing *listing);
	/* Brings a listed thread's state, counts and times up to date. False if it has gone. */
	bool (*find)(struct sampler *sampler, struct abi_thread *thread);
	/*
	 * Takes registers and a stack of one instant, and updates `thread` to that instant.
	 * `detail` is from the listing, or NULL. The sample holds until the next call, and points
	 * at `thread`.
	 */
	enum sampler_result (*take)(struct sampler *sampler, struct abi_thread *thread,
				    const struct abi_detail *detail, struct raw_sample *sample);
};

/* Each kind of sampler starts with this. */
struct sampler {
	const struct sampler_ops *ops;
};

struct sampler *sampler_open_bpf(struct spawns *spawns, struct error *err);
struct sampler *sampler_open_proc(void);

static inline void sampler_close(struct sampler *sampler)
{
	if (sampler)
		sampler->ops->close(sampler);
}

/* Whether BPF can list one process's threads without visiting all others (6.1). */
bool sampler_lists_by_process(const struct sampler *bpf_sampler);

/* For the rest of this folder: BPF's programs, not loaded. NULL, with errno set, on failure. */
struct bpf_object *sampler_open_object(void);
