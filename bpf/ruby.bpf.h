/*
 * Copies the calls on the current thread's Ruby stack; src/stack/ruby/calls.c does the same for a
 * thread that is asleep.
 *
 * The verifier goes through a global function once, however often it is called, so nested ones
 * copy 500 frames for the price of one. Before Linux 5.12 they take only numbers, hence the map.
 */
#pragma once

#include "ruby_abi.h"

struct ruby_scratch {
	__u64 busy;
	__u64 next, end, frame_size; /* the control frames that are left */
	__u64 path;
	__u32 count, failed;
	struct ruby_copy_header header;
	struct ruby_call calls[RUBY_COPY_FRAMES];
};

_Static_assert(sizeof(struct ruby_copy_header) + RUBY_COPY_FRAMES * sizeof(struct ruby_call) <=
		       ABI_INTERP_BYTES,
	       "the calls must fit a sample");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct ruby_scratch);
} ruby_scratches SEC(".maps");

static __always_inline struct ruby_scratch *ruby_scratch(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&ruby_scratches, &zero);
}

/* 0 where it cannot be read. */
static __always_inline __u64 ruby_word(__u64 address)
{
	__u64 word;

	bpf_probe_read_user(&word, sizeof(word), (void *)address);
	return word;
}

static __always_inline long ruby_read_environment(struct ruby_environment *environment, __u64 ep)
{
	return bpf_probe_read_user(environment, sizeof(*environment), (void *)(ep - 16));
}

/* The method entry of the method around a block, given the environment around that block. */
__noinline __u64 ruby_outer_method(__u64 outer)
{
	struct ruby_environment environment = { .outer = outer };

	for (int i = 0; i < RUBY_MOST_NESTING; i++) {
		ruby_read_environment(&environment, environment.outer & ~3ULL);
		if (environment.flags & RUBY_ENV_LOCAL)
			return environment.method;
	}
	return 0;
}

/* Returns 0 when no frame is left. */
__noinline int ruby_copy_frame(void)
{
	struct ruby_scratch *scratch = ruby_scratch();
	struct ruby_control_frame frame;
	struct ruby_environment environment;
	struct ruby_call call = { 0 };
	__u64 index, identity;

	if (!scratch || scratch->next >= scratch->end)
		return 0;
	index = scratch->count;
	if (index >= RUBY_COPY_FRAMES)
		return 0;
	bpf_probe_read_user(&frame, sizeof(frame), (void *)scratch->next);
	scratch->next += scratch->frame_size;
	if (ruby_read_environment(&environment, frame.ep)) {
		scratch->failed = 1;
		return 0;
	}

	identity = call.method = environment.method;
	if ((environment.flags & RUBY_FRAME_KIND) != RUBY_FRAME_CFUNC) {
		if (!frame.iseq || !frame.pc)
			return 1;
		identity = call.code = ruby_pack_code(frame.iseq, frame.pc);
		if (!(environment.flags & RUBY_ENV_LOCAL))
			call.method = ruby_outer_method(environment.outer);
		call.method |= (environment.flags & RUBY_FRAME_FINISH) / RUBY_FRAME_FINISH;
	}

	scratch->calls[index] = call;
	scratch->count = index + 1;
	scratch->path = (scratch->path ^ scratch->path >> 29 ^ identity) * 0x9e3779b97f4a7c15;
	return 1;
}

/* A call too many does no harm, and costs the verifier less than a branch. */
#define RUBY_EIGHT_TIMES(call)                                                                     \
	((call) ? ((call), (call), (call), (call), (call), (call), (call)) : 0)

__noinline int ruby_copy_8_frames(void)
{
	return RUBY_EIGHT_TIMES(ruby_copy_frame());
}

__noinline int ruby_copy_64_frames(void)
{
	return RUBY_EIGHT_TIMES(ruby_copy_8_frames());
}

/* Says which control frames to copy: none, unless this thread is running a Ruby thread. */
static __always_inline void ruby_find_frames(const struct ruby_plan *plan, __u64 thread_pointer,
					     struct ruby_scratch *scratch)
{
	__u64 block = ruby_word(ruby_word(thread_pointer + plan->tls_table) + plan->tls_module);
	__u64 context = ruby_word(plan->current_ec ?: block + plan->tls_offset);
	__u64 ec[RUBY_EC_FRAME / 8 + 1], thread, native, ractor;

	bpf_probe_read_user(ec, sizeof(ec), (void *)context);
	thread = ruby_word(context + plan->ec_thread);
	native = plan->thread_native ? ruby_word(thread + plan->thread_native) : thread;
	if (!ec[RUBY_EC_STACK / 8] ||
	    ruby_word(native + plan->pthread) + plan->pthread_offset != thread_pointer)
		return;

	scratch->frame_size = plan->frame_size;
	scratch->next = ec[RUBY_EC_FRAME / 8];
	/* The outermost frame is a dummy. */
	scratch->end = ec[RUBY_EC_STACK / 8] + 8 * ec[RUBY_EC_STACK_WORDS / 8] - plan->frame_size;
	ractor = ruby_word(thread + RUBY_THREAD_RACTOR);
	scratch->header.holds_gvl = ruby_word(ractor + plan->ractor_holder) == thread &&
				    ruby_word(ractor + plan->ractor_taken);
}

static __always_inline void ruby_capture(const struct abi_plan *plan,
					 const struct interp_thread *thread,
					 struct interp_copy *copy)
{
	struct ruby_scratch *scratch = ruby_scratch();
	__u64 size;

	/* One run may interrupt or preempt another. */
	if (!scratch || scratch->busy)
		return;
	*(volatile __u64 *)&scratch->busy = 1;
	scratch->next = scratch->end = scratch->path = 0;
	scratch->count = scratch->failed = scratch->header.holds_gvl = 0;

	ruby_find_frames((const struct ruby_plan *)plan->words, thread->thread_pointer, scratch);
	(void)RUBY_EIGHT_TIMES(ruby_copy_64_frames());

	scratch->header.cut = scratch->next < scratch->end;
	size = sizeof(scratch->header) + scratch->count * sizeof(struct ruby_call);
	if (!scratch->failed && size <= sizeof(scratch->header) + sizeof(scratch->calls)) {
		bpf_probe_read_kernel(copy->data, size, &scratch->header);
		copy->size = size;
		copy->path = scratch->path;
	}
	*(volatile __u64 *)&scratch->busy = 0;
}
