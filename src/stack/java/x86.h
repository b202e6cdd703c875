/* Recognises the few x86-64 instructions with which HotSpot calls, and makes and leaves frames. */
#pragma once

#include "proc/memory.h"

/* DWARF numbers. */
enum java_register {
	JAVA_RAX = 0,
	JAVA_RDX = 1,
	JAVA_RBP = 6,
	JAVA_RSP = 7,
	JAVA_R13 = 13,
};

/* Where the call before `pc` leads, or 0 if the instruction does not say. */
uint64_t java_x86_call_target(struct memory *memory, uint64_t pc);

/* Whether the frame is just the saved rbp: after `push rbp`, or before `pop rbp`. */
bool java_x86_holds_only_fp(struct memory *memory, uint64_t pc);
/* Whether a frame of this size has been made, and the next instruction saves rbp in it. */
bool java_x86_is_saving_fp(struct memory *memory, uint64_t pc, uint64_t frame_size);

/* Whether `pc` is in the `mov rbx, METHOD; jmp` by which compiled code calls interpreted code. */
bool java_x86_is_trampoline(struct memory *memory, uint64_t pc);

/* The interpreter returns by `leave; pop PC; mov rsp, SP; jmp PC`. Registers are DWARF's. */
struct java_x86_return {
	unsigned pc_register, sp_register;
	bool popped;
};

/* False unless `pc` lies between the `leave` and the jump's end. */
bool java_x86_find_return(struct memory *memory, uint64_t pc, struct java_x86_return *how);
