/*
 * Decodes as much of one machine instruction as unwinding needs: its length, where it leads, and
 * what it does to the stack. A disassembler library would add megabytes to every run for this.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	DECODE_READS = 32, /* bytes that must be readable at the instruction */
};

enum flow {
	FLOW_NEXT,
	FLOW_PADDING,
	FLOW_CALL,
	FLOW_BRANCH, /* to `target`, or on */
	FLOW_JUMP,   /* to `target`; where that is 0, through a register or memory */
	FLOW_STOP,
};

enum effect {
	EFFECT_ADD,	   /* sp += amount */
	EFFECT_FP_FROM_SP, /* fp = sp + amount */
	EFFECT_SP_FROM_FP, /* sp = fp + amount */
	EFFECT_SP_LOST,
};

struct instruction {
	size_t length;
	enum flow flow;
	uint64_t target; /* also an address that it only computes; or 0 */

	enum effect effect;
	int64_t amount;

	/* Registers, by DWARF number, that it stores in or loads from successive stack slots. */
	uint8_t moved[2];
	size_t moved_count;
	bool stores;
	int64_t slot; /* the first, from the stack pointer as it was before */
};

struct instruction decode(const uint8_t *code, uint64_t address);
