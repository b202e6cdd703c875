/* Recognises the few x86-64 instructions with which HotSpot calls, and makes and leaves frames. */
#pragma once

#include "proc/memory.h"

bool java_x86_follows_call(struct memory *memory, uint64_t pc);
/* Where the call before `pc` leads, or 0 if the instruction does not say. */
uint64_t java_x86_call_target(struct memory *memory, uint64_t pc);

/* Whether the frame is just the saved rbp: after `push rbp`, or before `pop rbp`. */
bool java_x86_holds_only_fp(struct memory *memory, uint64_t pc);
/* Whether a frame of this size has been made, and the next instruction saves rbp in it. */
bool java_x86_is_saving_fp(struct memory *memory, uint64_t pc, uint64_t frame_size);

/* The interpreter returns by `leave; pop PC; mov rsp, SP; jmp PC`. Registers are DWARF's. */
struct java_x86_return {
	unsigned pc_register, sp_register;
	bool popped;
};

/* False unless `pc` is one of those instructions after the `leave`. */
bool java_x86_find_return(struct memory *memory, uint64_t pc, struct java_x86_return *how);
