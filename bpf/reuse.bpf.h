/*
 * Tells the routes whose threads are joined from those whose threads are not. A C library gives an
 * ended thread's stack, and with it the thread pointer, to a new thread only once it is joined or
 * detached.
 */
#pragma once

#include "route.bpf.h"

#define ENDED_SLOTS 2048

/* Threads that have ended, by a hash. A collision forgets the older one. */
static struct ended {
	__u64 stack, route;
} ended[ENDED_SLOTS];

static __always_inline __u64 stack_id(struct task_struct *task, const struct abi_process_key *key)
{
	return mix(key->start_ns, task_thread_pointer(task, TYPED));
}

static __always_inline void reuse_note_exit(struct task_struct *task,
					    const struct abi_process_key *key, __u64 route)
{
	__u64 stack = stack_id(task, key);

	ended[stack % ENDED_SLOTS] = (struct ended){ stack, route };
}

static __always_inline void reuse_note_birth(struct task_struct *child,
					     const struct abi_process_key *key)
{
	__u64 stack = stack_id(child, key);
	struct ended *slot = &ended[stack % ENDED_SLOTS];

	if (slot->stack != stack)
		return;
	slot->stack = 0;

	struct abi_route *route = bpf_map_lookup_elem(&routes, &slot->route);

	if (route)
		__sync_fetch_and_add(&route->stacks_reused, 1);
}
