/* What the BPF programs and user space share. */
#pragma once

#ifndef __bpf__
#include <linux/types.h>
#endif

enum {
	ABI_BUCKETS = 352, /* reaches 208 days */
};

/* Under 4,096 ns a bucket is 256 ns wide; from there each doubling has eight. */
static inline __attribute__((always_inline)) __u32 abi_bucket(__u64 ns)
{
	__u64 value = ns >> 8, shift = 0;

	/* Without branches, since the verifier follows each one. */
	for (__u64 step = 32; step; step >>= 1) {
		__u64 by = ((7 - (value >> step)) >> 63) * step;

		value >>= by;
		shift += by;
	}
	value += 8 * shift;
	return value < ABI_BUCKETS ? value : ABI_BUCKETS - 1;
}

/* DWARF register numbers. */
#if defined(__x86_64__) || defined(__TARGET_ARCH_x86)
enum {
	ABI_FP = 6,
	ABI_SP = 7,
	ABI_REGISTERS = 16,
};
#else
enum {
	ABI_FP = 29,
	ABI_LR = 30,
	ABI_SP = 31,
	ABI_REGISTERS = 32,
};
#endif

/* A thread's registers in user space. */
struct abi_registers {
	__u64 r[ABI_REGISTERS];
	__u64 pc;
	__u64 thread_pointer; /* fs_base, or tpidr_el0 */
	__s64 syscall;	      /* the one that it is in, or negative */
	__u64 arguments[6];
};

enum abi_interp {
	ABI_INTERP_NONE,
	ABI_INTERP_PYTHON,
	ABI_INTERP_RUBY,
};

enum {
	ABI_INTERP_BYTES = 8192, /* the most that is copied of an interpreter's frames */
};

/* How to find an interpreter's frames in one process. A forked child inherits it. */
struct abi_plan {
	__u64 interp;	 /* enum abi_interp */
	__u64 words[31]; /* addresses and offsets, laid out by that interpreter's module */
};
