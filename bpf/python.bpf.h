/* Copies the current thread's chain of CPython frames. User space checks and names them. */
#pragma once

#include "python_abi.h"

/* 0 where it cannot be read. */
static __always_inline __u64 python_word(__u64 address)
{
	__u64 word;

	bpf_probe_read_user(&word, sizeof(word), (void *)address);
	return word;
}

/*
 * A state bears its thread's id, unless another thread made it, as in uWSGI. Such a one is still
 * known for this thread's if it holds the GIL, and is in a slot or runs on this stack.
 */
static __always_inline __u64 python_find_thread(const struct abi_python_plan *plan, __u64 holder,
						const struct interp_thread *thread)
{
	__u64 id = thread->thread_pointer - plan->pthread_offset;

	if (python_word(holder + plan->thread_id) == id ||
	    (plan->thread_cframe &&
	     python_word(holder + plan->thread_cframe) - thread->sp < ABI_PYTHON_NEAR_BYTES))
		return holder;
	for (int i = 0; i < ABI_PYTHON_SLOTS; i++) {
		__u64 state = python_word(thread->thread_pointer + plan->slots[i]);

		if (state == holder && holder)
			return state;
		if (python_word(state + plan->thread_id) == id)
			return state;
	}
	return 0;
}

static __always_inline void python_capture(const struct abi_plan *any_plan,
					   const struct interp_thread *thread,
					   struct interp_copy *copy)
{
	const struct abi_python_plan *plan = (const void *)any_plan->words;
	struct abi_python_copy *out = (void *)copy->data;

	bpf_probe_read_user(&out->gil, sizeof(out->gil), (void *)plan->holder);
	out->thread = python_find_thread(plan, out->gil.holder, thread);
	if (!out->thread)
		return;
	out->cframe = python_word(out->thread + plan->thread_cframe);
	out->top = python_word(plan->thread_frame ? out->thread + plan->thread_frame
						  : out->cframe + plan->cframe_frame);

	/* Counted in memory, where the verifier loses track: all ways out then look alike to it. */
	volatile __u32 *size = &copy->size;
	struct abi_python_frame *frame = out->frames;
	__u64 address = out->top;

	*size = __builtin_offsetof(struct abi_python_copy, frames);
#pragma nounroll
	for (__u64 i = 0; i < ABI_PYTHON_FRAMES && address; i++, frame++) {
		bpf_probe_read_user(&frame->code, 8, (void *)address + plan->frame_code);
		bpf_probe_read_user(&frame->previous, 8, (void *)address + plan->frame_previous);
		bpf_probe_read_user(frame->tail, sizeof(frame->tail),
				    (void *)address + plan->frame_position);
		bpf_probe_read_user(&frame->first_line, 4,
				    (void *)(frame->code & ~ABI_PYTHON_TAG_BITS) +
					    plan->code_first_line);
		copy->path = copy->path * 1000003 + frame->code * 8191 +
			     (frame->tail[0] & plan->position_mask);
		*size += sizeof(*frame);
		address = frame->previous;
	}
}
