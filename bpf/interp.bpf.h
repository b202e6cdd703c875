/*
 * Python and Ruby keep their frames off the native stack, and change them long before user space
 * can look. So they are copied here: when a thread creates another, and when it is caught on a CPU.
 */
#pragma once

#include "abi.h"

/* The current thread. */
struct interp_thread {
	__u64 thread_pointer, sp;
	__u32 own_tid;
};

#include "python.bpf.h"
#include "ruby.bpf.h"

static __always_inline void interp_capture(const struct abi_plan *plan,
					   const struct interp_thread *thread,
					   struct interp_copy *copy)
{
	copy->path = 0;
	copy->size = 0;
	if (plan->interp == ABI_INTERP_PYTHON)
		python_capture(plan, thread, copy);
	else if (plan->interp == ABI_INTERP_RUBY)
		ruby_capture(plan, thread, copy);
}
