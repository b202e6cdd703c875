/*
 * A sanitizer wraps pthread_create, and hands the C library a start function of its own. A probe in
 * the wrapper notes the application's.
 */
#pragma once

#include "task.bpf.h"

#define WRAPPED_SLOTS 256

/* By the low bits of a kernel thread id. After a collision the wrapper's function is shown. */
static struct wrapped {
	__u64 start_address, sp;
	__u32 tid;
} wrapped[WRAPPED_SLOTS];

SEC("uprobe")
int on_wrapper(struct user_registers *registers)
{
	__u32 tid = bpf_get_current_pid_tgid();

	wrapped[tid % WRAPPED_SLOTS] =
		(struct wrapped){ THIRD_ARGUMENT(registers), registers->sp, tid };
	return 0;
}

/* The start function, at the entry of the C library's pthread_create. */
static __always_inline __u64 wrapper_start_address(struct user_registers *registers, __u32 tid)
{
	struct wrapped *slot = &wrapped[tid % WRAPPED_SLOTS];
	__u64 given = THIRD_ARGUMENT(registers);

	/* Or one load would serve both the registers and the slot, which the verifier refuses. */
	barrier_var(given);
	/* In its first call, ThreadSanitizer first starts a thread of its own, with no argument. */
	if (slot->tid != tid || !FOURTH_ARGUMENT(registers))
		return given;
	slot->tid = 0;
	return registers->sp <= slot->sp ? slot->start_address : given;
}
