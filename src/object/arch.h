/*
 * What differs between x86-64 and aarch64 for those who walk stacks. arch_x86.c and arch_arm64.c
 * each define all of it; instructions are decoded behind decode.h.
 */
#pragma once

#include <elf.h>

#include "object/rule.h"

#ifdef __x86_64__
#define ARCH_MACHINE EM_X86_64
#else
#define ARCH_MACHINE EM_AARCH64
#endif

enum {
	/* Runtimes whose frames are known on x86-64 alone test this. */
	ARCH_IS_X86_64 = ARCH_MACHINE == EM_X86_64,
	/* Whether a pthread_t is the thread pointer, or lies before it. */
	ARCH_PTHREAD_IS_THREAD_POINTER = ARCH_IS_X86_64,
	ARCH_CALL_BYTES = 7, /* the longest call, less its prefixes */
};

/* Takes the pointer authentication code, if any, off a return address. */
static inline uint64_t arch_strip(uint64_t address)
{
#ifdef __aarch64__
	register uint64_t lr __asm__("x30") = address;

	__asm__("hint #7" : "+r"(lr)); /* xpaclri, which older processors pass over */
	return lr;
#else
	return address;
#endif
}

enum arch_call {
	ARCH_NO_CALL,
	ARCH_DIRECT_CALL,
	ARCH_INDIRECT_CALL,
};

/* The call that these bytes end with, if any. Only after a call can a return address point. */
enum arch_call arch_call_ending(const uint8_t code[ARCH_CALL_BYTES]);

/*
 * The rule at an instruction of a prologue or at a return, where the frame pointer is still or
 * again the caller's. `code` is its first four bytes. False for any other instruction.
 */
bool arch_rule_outside_frame(uint32_t code, struct rule *rule);

/* Code in C libraries and the vDSO that unwind rules do not describe, and that is known by its
 * bytes. */
struct arch_pattern {
	const char *bytes;
	enum rule_kind kind;
	uint8_t length;
	int8_t first, last; /* it starts at an offset from the address between these */
};

enum {
	ARCH_PATTERN_REACH = 32, /* none goes further from the address */
};

/* Each list ends with a zeroed entry. These hold whatever the file's rules say. */
extern const struct arch_pattern arch_trampolines[];
/* Where threads start, and stubs. These hold only where the file has no rule. */
extern const struct arch_pattern arch_fallbacks[];

/* The registers that the kernel saved in a signal frame. */
struct arch_signal_frame {
	uint64_t r[ABI_REGISTERS], pc;
	bool plausible; /* false if this cannot be a signal frame */
};

typedef bool arch_read_fn(void *context, uint64_t address, void *out, size_t size);
bool arch_read_signal_frame(arch_read_fn *read, void *context, uint64_t sp,
			    struct arch_signal_frame *frame);

/* The stack at one instruction of the kernel's trampoline for return probes. */
struct arch_trampoline {
	uint8_t pushed;	   /* bytes */
	bool holds_return; /* the first word pushed is by now the true return address */
};

/* False if the trampoline has no instruction at that offset. */
bool arch_trampoline_at(uint64_t offset, struct arch_trampoline *state);

/* The address of the pointer that a stub of the PLT jumps through, or 0. */
uint64_t arch_plt_slot(const uint8_t *stub, size_t size, uint64_t address);
