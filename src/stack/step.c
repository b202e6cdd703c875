#include "stack/step.h"

#include <signal.h>
#include <string.h>
#include <ucontext.h>

#include "stack/expression.h"
#include "stack/goroutine.h"

enum {
	MOST_FRAME_BYTES = 1 << 24, /* that a frame pointer is believed for */
	USER_CODE_SEGMENT = 0x33,
};

static inline bool read_word(struct walk *walk, uint64_t address, uint64_t *word)
{
	const struct raw_sample *sample = walk->sample;
	uint64_t offset = address - sample->stack_address;

	if (offset < sample->stack_size && offset + sizeof(*word) <= sample->stack_size) {
		memcpy(word, sample->stack + offset, sizeof(*word));
		return true;
	}
	return walk_read(walk, address, word, sizeof(*word));
}

static inline enum step arrive(struct walk *walk, uint64_t pc, uint64_t sp, bool interrupted)
{
	pc = walk_strip(pc);
	if (pc == walk->pc && sp == walk->sp)
		return STEP_LOST;
	walk->pc = pc;
	walk->sp = sp;
	walk->interrupted = interrupted;
	return STEP_DONE;
}

static bool read_return(struct walk *walk, const struct rule *rule, uint64_t cfa, uint64_t *pc)
{
#ifdef __aarch64__
	if (rule->return_in_register) {
		*pc = walk->r[ABI_LR];
		return walk->known & REGISTER_BIT(ABI_LR);
	}
#endif
	return read_word(walk, cfa + rule->return_offset, pc);
}

enum step step_plain(struct walk *walk, const struct rule *rule)
{
	uint64_t cfa = walk->sp + rule->cfa_offset, pc;
	uint32_t known = walk->known & rule->kept;

	if (rule->cfa_register != ABI_SP) {
		if (!(walk->known & REGISTER_BIT(rule->cfa_register)))
			return STEP_LOST;
		cfa = walk->r[rule->cfa_register] + rule->cfa_offset;
	}
	if (!read_return(walk, rule, cfa, &pc))
		return STEP_LOST;
	for (size_t i = 0; i < rule->saved_count; i++)
		if (read_word(walk, cfa + rule->saved[i].offset, &walk->r[rule->saved[i].number]))
			known |= REGISTER_BIT(rule->saved[i].number);
	walk->known = known;
	return arrive(walk, pc, cfa, rule->interrupts);
}

static enum step step_program(struct walk *walk, const struct rule *rule)
{
	const struct rule_program *program = rule->program;
	uint32_t known = walk->known & rule->kept;
	uint64_t r[ABI_REGISTERS], cfa, pc;

	if (!expression_compute(walk, &program->cfa, 0, &cfa) ||
	    !expression_fetch(walk, &program->return_address, cfa, &pc))
		return STEP_LOST;
	memcpy(r, walk->r, sizeof(r));
	r[ABI_SP] = cfa;
	for (int number = 0; number < ABI_REGISTERS; number++) {
		if (!program->registers[number].count)
			continue;
		if (expression_fetch(walk, &program->registers[number], cfa, &r[number]))
			known |= REGISTER_BIT(number);
		else if (number == ABI_SP)
			return STEP_LOST;
		else
			known &= ~REGISTER_BIT(number);
	}
	memcpy(walk->r, r, sizeof(r));
	walk->known = known;
	return arrive(walk, pc, r[ABI_SP], rule->interrupts);
}

static enum step step_signal(struct walk *walk)
{
	uint64_t context = walk->sp + offsetof(ucontext_t, uc_mcontext);

#ifdef __x86_64__
	static const uint8_t places[ABI_REGISTERS] = {
		REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP,
		REG_R8,	 REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
	};
	uint64_t saved[REG_CSGSFS + 1];

	if (!walk_read(walk, context, saved, sizeof(saved)))
		return STEP_LOST;
	/* sigreturn() can be caught with the stack pointer put back, and the address not yet. */
	if (walk->frames.count == 1 && (uint16_t)saved[REG_CSGSFS] != USER_CODE_SEGMENT)
		return STEP_TORN;
	for (int number = 0; number < ABI_REGISTERS; number++)
		walk->r[number] = saved[places[number]];

	uint64_t pc = saved[REG_RIP];
#else
	uint64_t saved[ABI_REGISTERS + 1]; /* x0-x30, sp, pc */

	if (!walk_read(walk, context + sizeof(siginfo_t) + offsetof(mcontext_t, regs), saved,
		       sizeof(saved)))
		return STEP_LOST;
	memcpy(walk->r, saved, sizeof(walk->r));

	uint64_t pc = saved[ABI_REGISTERS];
#endif
	walk->known = UINT32_MAX;
	return arrive(walk, pc, walk->r[ABI_SP], true);
}

/* In a prologue, and at the return, the frame pointer is still or again the caller's. */
static bool is_outside_frame(struct walk *walk, struct rule *rule)
{
	uint32_t code;

	if (!walk->interrupted || !memory_read(target_memory(walk->target), walk->pc, &code, 4))
		return false;
	*rule = rule_at_entry();
#ifdef __x86_64__
	uint32_t first = code & 0xff, three = code & 0xffffff;

	/* mov %rsp,%rbp, in both its encodings */
	if (three == 0xe58948 || three == 0xec8b48) {
		rule->cfa_offset = 16;
		return true;
	}
	/* endbr64; push %rbp; ret; ret $n */
	return code == 0xfa1e0ff3 || first == 0x55 || first == 0xc3 || first == 0xc2;
#else
	/* stp x29, x30, [sp, #-n]!; ret; paciasp; autiasp */
	return (code & 0xffc07fff) == 0xa9807bfd || code == 0xd65f03c0 || code == 0xd503233f ||
	       code == 0xd50323bf;
#endif
}

enum step step_by_frame_pointer(struct walk *walk)
{
	uint64_t fp = walk->r[ABI_FP], record[2];
	struct rule rule;

	walk->doubtful = true;
	if (is_outside_frame(walk, &rule))
		return step_plain(walk, &rule);
	if (!(walk->known & REGISTER_BIT(ABI_FP)) || fp % 8 || fp - walk->sp > MOST_FRAME_BYTES ||
	    !walk_read(walk, fp, record, sizeof(record)) || !record[1])
		return STEP_LOST;
	walk_jump(walk, record[1], fp + sizeof(record), record[0]);
	return STEP_DONE;
}

enum step step_by_rule(struct walk *walk, const struct rule *rule)
{
	walk->doubtful |= rule->inferred;
	switch (rule->kind) {
	case RULE_PLAIN:
		return step_plain(walk, rule);
	case RULE_PROGRAM:
		return step_program(walk, rule);
	case RULE_BASE:
		return STEP_BASE;
	case RULE_SIGNAL:
		return step_signal(walk);
	case RULE_CLONE:
		return walk->interrupted && !walk->r[0] ? STEP_BASE : step_plain(walk, rule);
	case RULE_NONE:
		return step_by_frame_pointer(walk);
	default:
		return goroutine_step(walk, rule);
	}
}
