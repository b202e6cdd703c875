#include "object/arch.h"

#ifdef __x86_64__

#include <string.h>
#include <ucontext.h>

enum {
	USER_CODE_SEGMENT = 0x33,
};

/* The length of an instruction of one opcode byte, from the ModRM byte and the one after it. */
static size_t length_by_operand(uint8_t modrm, uint8_t sib)
{
	unsigned int mode = modrm >> 6, base = modrm & 7;
	size_t length = 2;

	if (mode == 3)
		return length;
	if (base == 4) {
		length++;
		base = sib & 7;
	}
	return length + (mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0);
}

enum arch_call arch_call_ending(const uint8_t code[ARCH_CALL_BYTES])
{
	for (size_t length = 2; length <= ARCH_CALL_BYTES; length++) {
		const uint8_t *start = code + ARCH_CALL_BYTES - length;

		if (start[0] == 0xff && (start[1] & 0x38) == 0x10 &&
		    length_by_operand(start[1], length > 2 ? start[2] : 0) == length)
			return ARCH_INDIRECT_CALL;
	}
	return code[ARCH_CALL_BYTES - 5] == 0xe8 ? ARCH_DIRECT_CALL : ARCH_NO_CALL;
}

bool arch_rule_outside_frame(uint32_t code, struct rule *rule)
{
	uint32_t first = code & 0xff, three = code & 0xffffff;

	*rule = rule_at_entry();
	/* mov %rsp,%rbp, in both its encodings */
	if (three == 0xe58948 || three == 0xec8b48) {
		rule->cfa_offset = 16;
		return true;
	}
	/* endbr64; push %rbp; ret; ret $n */
	return code == 0xfa1e0ff3 || first == 0x55 || first == 0xc3 || first == 0xc2;
}

const struct arch_pattern arch_trampolines[] = {
	/* The call of rt_sigreturn(), which has no rules in musl or in Go. */
	{ "\x48\xc7\xc0\x0f\0\0\0\x0f\x05", RULE_SIGNAL, 9, -9, 1 },
	/* glibc's makecontext(): mov %rbx,%rsp; mov (%rsp),%rdi; test %rdi,%rdi */
	{ "\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff", RULE_FIBER, 10, 1, 1 },
	/* The same, after an endbr64. */
	{ "\xf3\x0f\x1e\xfa\x48\x89\xdc\x48\x8b\x3c\x24", RULE_FIBER, 11, 1, 1 },
	/* Boost's make_fcontext(): jmp *%rbx; finish: xor %rdi,%rdi; call _exit */
	{ "\xff\xe3\x48\x31\xff\xe8", RULE_FIBER, 6, -1, -1 },
	{ "\xff\xe3\xf3\x0f\x1e\xfa\x48\x31\xff\xe8", RULE_FIBER, 10, -1, -1 },
	{ 0 },
};

const struct arch_pattern arch_fallbacks[] = {
	/* glibc's rules stop short of the system call in clone(): syscall; test %rax,%rax; jl */
	{ "\x0f\x05\x48\x85\xc0\x7c", RULE_CLONE, 6, -9, 0 },
	/* musl: syscall; test %eax,%eax; jne child; child: xor %ebp,%ebp; pop %rdi; call *%r9 */
	{ "\x85\xc0\x75\x0f\x31\xed\x5f", RULE_CLONE, 7, -2, 0 },
	{ "\x31\xed\x5f\x41\xff\xd1", RULE_BASE, 6, -14, 0 },
	{ 0 },
};

bool arch_read_signal_frame(arch_read_fn *read, void *context, uint64_t sp,
			    struct arch_signal_frame *frame)
{
	static const uint8_t places[ABI_REGISTERS] = {
		REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP,
		REG_R8,	 REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
	};
	uint64_t saved[REG_CSGSFS + 1];

	if (!read(context, sp + offsetof(ucontext_t, uc_mcontext), saved, sizeof(saved)))
		return false;
	for (int number = 0; number < ABI_REGISTERS; number++)
		frame->r[number] = saved[places[number]];
	frame->pc = saved[REG_RIP];
	frame->plausible = (uint16_t)saved[REG_CSGSFS] == USER_CODE_SEGMENT;
	return true;
}

/* Since Linux 6.11 it pushes three registers around a system call, which fills in the first. */
bool arch_trampoline_at(uint64_t offset, struct arch_trampoline *state)
{
	static const uint8_t pushed[] = {
		[2] = 16, [4] = 24, [11] = 24, [13] = 24, [15] = 16, [16] = 8
	};

	if (offset >= sizeof(pushed))
		return false;
	*state = (struct arch_trampoline){ pushed[offset], offset >= 13 };
	return true;
}

uint64_t arch_plt_slot(const uint8_t *stub, size_t size, uint64_t address)
{
	const uint8_t *jump = memmem(stub, size - 4, "\xff\x25", 2);
	int32_t distance;

	if (!jump)
		return 0;
	memcpy(&distance, jump + 2, sizeof(distance));
	return address + (jump + 6 - stub) + distance;
}

#endif
