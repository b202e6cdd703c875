/* One thread at one instant, before any frame is known. The memory is lent for one call. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "bpf/abi.h"

enum raw_kind {
	/* Off the CPU. All its memory is as the registers left it, for as long as unchanged(). */
	RAW_STILL,
	/* Caught on a CPU, and running on. Only the copies here are of the same instant. */
	RAW_RUNNING,
	/* As it created a thread, some time ago. The process may be gone. */
	RAW_CREATOR,
};

struct raw_sample {
	enum raw_kind kind;
	pid_t tid;
	pid_t own_tid; /* as the thread knows itself, in its own PID namespace */
	bool runnable; /* on a CPU, or ready for one */
	bool late;     /* taken after the listing, so newer than what was read for other threads */
	bool without_bpf; /* so a running thread's interpreted frames are never copied */
	struct abi_registers registers;
	uint32_t unknown_registers; /* a bit for each of `registers.r` that could not be had */

	/* The used part of the stack from just under the stack pointer, or as much as fits. */
	uint64_t stack_address;
	const uint8_t *stack;
	size_t stack_size;

	/* In a function with a return probe, the first stands on the stack for the second; or 0. */
	uint64_t uretprobe_trampoline, uretprobe_return;

	const uint64_t *kernel; /* return addresses, innermost first */
	size_t kernel_depth;

	/* What bpf/interp.bpf.h copied, for RAW_RUNNING and RAW_CREATOR; the size may be 0. */
	const void *interp;
	size_t interp_size;

	/* For RAW_STILL: whether the thread has still not run. Costs about a microsecond. */
	bool (*unchanged)(const struct raw_sample *sample);
	void *source;
};
