#include "object/arch.h"

#ifdef __aarch64__

#include <signal.h>
#include <string.h>
#include <ucontext.h>

#include "object/decode.h"

enum arch_call arch_call_ending(const uint8_t code[ARCH_CALL_BYTES])
{
	uint32_t word;

	memcpy(&word, code + ARCH_CALL_BYTES - sizeof(word), sizeof(word));
	if ((word & 0xfc000000) == 0x94000000)
		return ARCH_DIRECT_CALL;
	return (word & 0xfefff000) == 0xd63f0000 ? ARCH_INDIRECT_CALL : ARCH_NO_CALL;
}

bool arch_rule_outside_frame(uint32_t code, struct rule *rule)
{
	*rule = rule_at_entry();
	/* stp x29, x30, [sp, #-n]!; ret; paciasp; autiasp */
	return (code & 0xffc07fff) == 0xa9807bfd || code == 0xd65f03c0 || code == 0xd503233f ||
	       code == 0xd50323bf;
}

const struct arch_pattern arch_trampolines[] = {
	/* The call of rt_sigreturn(), which has no rules in musl, in Go or in the vDSO. */
	{ "\x68\x11\x80\xd2\x01\0\0\xd4", RULE_SIGNAL, 8, -8, 1 },
	/* Boost's make_fcontext(), where a return address follows no call: ret; mov x0, #0 */
	{ "\xc0\x03\x5f\xd6\0\0\x80\xd2", RULE_FIBER, 8, -3, -3 },
	/* glibc's makecontext(), likewise: nop; mov x0, x19 */
	{ "\x1f\x20\x03\xd5\xe0\x03\x13\xaa", RULE_FIBER, 8, -3, -3 },
	{ 0 },
};

const struct arch_pattern arch_fallbacks[] = {
	/* musl: ldp x1, x0, [sp], #16; blr x1 */
	{ "\xe1\x03\xc1\xa8\x20\x00\x3f\xd6", RULE_BASE, 8, -15, 0 },
	/* A stub of the PLT leaves the stack alone, and its fourth instruction is br x17. */
	{ "\x20\x02\x1f\xd6", RULE_PLAIN, 4, 0, 12 },
	{ 0 },
};

bool arch_read_signal_frame(arch_read_fn *read, void *context, uint64_t sp,
			    struct arch_signal_frame *frame)
{
	uint64_t saved[ABI_REGISTERS + 1]; /* x0-x30, sp, pc */
	uint64_t address = sp + sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs);

	if (!read(context, address, saved, sizeof(saved)))
		return false;
	memcpy(frame->r, saved, sizeof(frame->r));
	frame->pc = saved[ABI_REGISTERS];
	frame->plausible = true;
	return true;
}

bool arch_trampoline_at(uint64_t offset, struct arch_trampoline *state)
{
	*state = (struct arch_trampoline){ 0 };
	return !offset;
}

/* adrp x16; ldr x17; add x16 */
uint64_t arch_plt_slot(const uint8_t *stub, size_t size, uint64_t address)
{
	uint8_t code[DECODE_READS] = { 0 };

	memcpy(code, stub, size);
	return decode(code, address).target;
}

#endif
