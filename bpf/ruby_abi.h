/* What ruby.bpf.h and the Ruby module in user space share. */
#pragma once

#include "abi.h"

/* The same in every version; build-aux/ruby-layouts checks them against each. */
enum {
	RUBY_EC_STACK = 0,
	RUBY_EC_STACK_WORDS = 8,
	RUBY_EC_FRAME = 16,
	RUBY_THREAD_RACTOR = 24, /* before Ruby 3, its VM */

	RUBY_FRAME_KIND = 0x7fff0001, /* these are bits of an environment's flags */
	RUBY_FRAME_CFUNC = 0x55550001,
	RUBY_FRAME_FINISH = 0x20,
	RUBY_ENV_LOCAL = 0x2,
};

/* How every version's rb_control_frame_t begins. */
struct ruby_control_frame {
	__u64 pc, sp, iseq, self, ep;
};

/* The three words that end at a frame's `ep`. */
struct ruby_environment {
	__u64 method, outer, flags;
};

/* abi_plan.words */
struct ruby_plan {
	/* A thread's execution context is at tp[tls_table][tls_module][tls_offset]. */
	__u64 tls_table, tls_module, tls_offset;
	/* Before Ruby 3, one variable holds that of the thread which last had the GVL; else 0. */
	__u64 current_ec;
	/* Its pthread_t is at `pthread` in what `thread_native` points to, or in itself if that is
	 * 0. */
	__u64 thread_native, pthread;
	__u64 pthread_offset; /* from there to its thread pointer */
	/* Where a ractor records which thread holds its GVL, and whether any does. */
	__u64 ractor_holder, ractor_taken;
	__u64 ec_thread, frame_size;
};

enum {
	RUBY_PC_BITS = 19,     /* what an address of 48 bits leaves */
	RUBY_MOST_NESTING = 6, /* of blocks, in the search for their method */
	RUBY_COPY_FRAMES = 511,
};

/* One call in progress. */
struct ruby_call {
	__u64 code; /* ruby_pack_code(), or 0 for a method written in C */
	/* A method entry or what stands in its place, or 0; plus RUBY_CALL_FROM_C. */
	__u64 method;
};

enum {
	RUBY_CALL_FROM_C = 1, /* the interpreter was entered anew to run it */
};

/* An iseq's address, and enough of the program counter's to find the instruction within it. */
static inline __attribute__((always_inline)) __u64 ruby_pack_code(__u64 iseq, __u64 pc)
{
	return (iseq >> 3) << RUBY_PC_BITS | ((pc >> 3) & ((1 << RUBY_PC_BITS) - 1));
}

/* raw_sample.interp: this, then the calls from the innermost on. Nothing if the copy failed. */
struct ruby_copy_header {
	__u32 holds_gvl;
	__u32 cut; /* there were more than RUBY_COPY_FRAMES frames */
};
