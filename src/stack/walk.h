/* A walk in progress, as a runtime module sees it. The walker owns it. */
#pragma once

#include "object/arch.h"
#include "stack/target.h"

enum {
	WALK_MOST_FRAMES = 8192,
};

struct walk_frame {
	const struct location *location;
	/* The stack pointer in that frame: its locals lie from here up to the next frame's. */
	uint64_t sp;
	uint64_t pc; /* 0 for kernel and interpreted frames */
};

struct walk {
	struct target *target;
	const struct raw_sample *sample;

	/* The frame that is to be named next. */
	uint64_t pc, sp;
	uint64_t r[ABI_REGISTERS]; /* by DWARF number; `sp` counts, not r[ABI_SP] */
	uint32_t known;		   /* a bit for each of `r` that holds this frame's value */
	bool interrupted;	   /* `pc` is the next instruction, not a return address */

	VEC(struct walk_frame) frames; /* innermost first; kernel frames are added afterwards */
	const char *why_cut;	       /* for --verbose, in English; a module may set it */
	bool cut;		       /* the base was not reached; [cut] is added afterwards */
	const char *wait, *note;       /* for walk_result; a module may set them */
	bool freeable;		       /* the same */

	/* Differs for each pass over a stack, so a module can tell when its own notes are stale. */
	uint64_t serial;

	/* The walker's own. */
	bool doubtful;	/* a frame had no rule, so each return address must follow a call */
	bool read_live; /* the copy did not hold all that was read */
	bool unread;	/* a read failed in the latest step */
	uint64_t window_address;
	size_t window_size;
};

/* The threads of io_uring belong to a process, but never run its code. */
static inline bool walk_is_kernel_worker(const struct abi_registers *registers)
{
	return !registers->pc && !registers->r[ABI_SP];
}

/* Reads the stack: from the sample's copy, and beyond it from the process where that is sound. */
bool walk_read(struct walk *walk, uint64_t address, void *out, size_t size);
/* Appends a frame with the present `pc` and `sp`. */
void walk_push(struct walk *walk, const struct location *location);
/* Inserts an interpreted frame before frames.at[index], that is, as its callee. */
void walk_insert(struct walk *walk, size_t index, const struct location *location);
/* Moves to a caller of which only these registers are known. */
void walk_jump(struct walk *walk, uint64_t pc, uint64_t sp, uint64_t fp);
/* The call that ends at an address of the process, if any. */
enum arch_call walk_call_before(struct memory *memory, uint64_t address);
