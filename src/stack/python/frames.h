/* A chain of frames, read from memory or from BPF's copy, and then named. A zeroed one is empty. */
#pragma once

#include "bpf/python_abi.h"
#include "stack/python/code.h"
#include "util/vec.h"

struct python_frame {
	uint64_t address, previous;
	struct python_position position;
	/* From 3.12: not a call, but a mark on the C stack where the interpreter was entered. */
	bool is_shim;
	/* Where the frames of an outer interpreter begin, its CFrame; else 0. */
	uint64_t cframe;
	const struct location *location; /* NULL until named, and for frames that are not shown */
};

struct python_frames {
	VEC(struct python_frame) list; /* innermost first; the owner frees it */
	bool cut;		       /* there are callers beyond the last */
};

void python_frames_clear(struct python_frames *frames);

/* Each of these appends, and returns false if what it finds is no chain of frames. */

bool python_frames_add_one(struct python_frames *frames, struct python_heap *heap,
			   uint64_t address);
/* The frame at `address`, if any, and all its callers. */
bool python_frames_add_chain(struct python_frames *frames, struct python_heap *heap,
			     uint64_t address);
/* The first `count` frames of a copy. */
bool python_frames_add_copy(struct python_frames *frames, struct python_heap *heap,
			    const struct abi_python_copy *copy, size_t count);

/*
 * Completes a cut copy from the memory of a thread that has run on. The chain stays cut unless
 * its last frames are still in place, before the rest is read and after.
 */
void python_frames_extend(struct python_frames *frames, struct python_heap *heap);

/* Whether the frames from `first` up to `end` still make the same calls, in memory read anew. */
bool python_frames_unchanged(const struct python_frames *frames, struct python_heap *heap,
			     size_t first, size_t end);

/* Returns how many frames, from the innermost, could be named. */
size_t python_frames_name(struct python_frames *frames, struct python_codes *codes,
			  struct python_heap *heap);
