/* How to get from a frame to its caller's, at one address. A rule owns its program. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

#include "bpf/abi.h"

#define REGISTER_BIT(number) (UINT32_C(1) << (number))

#ifdef __x86_64__
#define CALLEE_SAVED UINT32_C(0xf048) /* rbx, rbp, r12-r15 */
#else
#define CALLEE_SAVED UINT32_C(0x3ff80000) /* x19-x29 */
#endif

enum rule_kind {
	RULE_NONE,    /* nothing is known */
	RULE_PLAIN,   /* the CFA is a register plus an offset, and registers lie around it */
	RULE_PROGRAM, /* it takes DWARF expressions */
	RULE_BASE,    /* the outermost frame of a thread */
	RULE_SIGNAL,  /* the kernel's signal frame is at the stack pointer */
	RULE_FIBER,   /* where the first function of a fiber would return to */
	RULE_CLONE,   /* just after clone(): plain in the parent, the base in the child */

	/* Plain, but for where the stack is: Go's runtime changes stacks in these functions. */
	RULE_GO_SWITCH,
	RULE_GO_GROW,
	RULE_GO_TO_C,
	RULE_GO_FROM_C,
};

struct expression {
	Dwarf_Op *ops;
	size_t count;
};

/* Each gives an address, or with DW_OP_stack_value a value. An empty one changes nothing. */
struct rule_program {
	struct expression cfa, return_address;
	struct expression registers[ABI_REGISTERS];
};

/* The CFA, or canonical frame address, is the caller's stack pointer. Offsets are from it. */
struct rule {
	uint8_t kind;
	uint8_t cfa_register;
	uint8_t saved_count;
	bool return_in_register : 1; /* the link register of aarch64 */
	bool interrupts : 1;	     /* the caller made no call: it was interrupted */
	bool inferred : 1;	     /* not from the compiler, so its outcome is to be checked */
	uint16_t into_function;	     /* for Go: how far the address is from the start */
	int32_t cfa_offset;
	int32_t return_offset;
	uint32_t kept;	   /* a bit for each register whose value is the caller's too */
	uint32_t restored; /* and for each that `saved` lists */
	/* For the commonest kind of plain rule, how far under the CFA it reads; otherwise 0. */
	uint32_t reach;
	struct rule_program *program;
	struct {
		int32_t offset : 24;
		uint32_t number : 8;
	} saved[__builtin_popcount(CALLEE_SAVED)];
};

/* The rule at a function's first instruction. */
struct rule rule_at_entry(void);
/*
 * Notes that a callee-saved register lies at an offset. False if it does not fit in a plain rule.
 */
bool rule_save(struct rule *rule, unsigned int number, int64_t offset);
/* False if the call frame information has nothing for the address. */
bool rule_from_cfi(struct rule *rule, Dwarf_CFI *cfi, uint64_t address);
/* Sets `reach`, once the rule is complete. */
void rule_measure(struct rule *rule);
void rule_free(struct rule *rule);
