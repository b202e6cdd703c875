/* What python.bpf.h and src/stack/python share. */
#pragma once

#include "abi.h"

enum {
	/* The verifier follows every turn of the loop, at each start of the program. */
	ABI_PYTHON_FRAMES = 128,
	ABI_PYTHON_SLOTS = 2,
	ABI_PYTHON_NEAR_BYTES = 32 << 10, /* less than lies between the tops of two stacks */
	ABI_PYTHON_TAG_BITS = 3,	  /* from 3.14, set in a frame's pointer to its code */
};

/* The words of a struct abi_plan. The offsets are those of struct python_offsets. */
struct abi_python_plan {
	/* Where to look for the current thread's PyThreadState. Whatever is found is checked. */
	__u64 holder;		       /* the address of a pointer: the GIL's last holder */
	__s64 slots[ABI_PYTHON_SLOTS]; /* distances from the thread pointer */

	__u64 pthread_offset; /* from a thread's id to its thread pointer */
	__u64 thread_id, thread_frame, thread_cframe, cframe_frame;
	__u64 frame_code, frame_previous, frame_position;
	__u64 code_first_line;
	__u64 position_mask; /* before 3.11 a position has 32 bits */
};

struct abi_python_frame {
	__u64 code, previous;
	/* The position, and the fields after it, among which is the frame's owner. */
	__u64 tail[3];
	/* Of the code: tells it from other code that takes its address before it is named. */
	__u32 first_line;
	__u32 padding;
};

/* Two fields that lie together in the GIL. */
struct abi_python_gil {
	__u64 holder;
	__u32 locked;
	__u32 padding;
};

struct abi_python_copy {
	struct abi_python_gil gil;
	__u64 thread, cframe;
	__u64 top;					   /* the address of the first frame */
	struct abi_python_frame frames[ABI_PYTHON_FRAMES]; /* innermost first; only those used */
};

_Static_assert(sizeof(struct abi_python_plan) <= sizeof(((struct abi_plan *)0)->words), "too big");
_Static_assert(sizeof(struct abi_python_copy) <= ABI_INTERP_BYTES, "too big");
