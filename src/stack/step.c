#include "stack/step.h"

#include <string.h>

#include "stack/expression.h"
#include "stack/state.h"

enum {
	MOST_FRAME_BYTES = 1 << 24, /* that a frame pointer is believed for */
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
	pc = arch_strip(pc);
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

static bool read_stack(void *walk, uint64_t address, void *out, size_t size)
{
	return walk_read(walk, address, out, size);
}

static enum step step_signal(struct walk *walk)
{
	struct arch_signal_frame frame;

	if (!arch_read_signal_frame(read_stack, walk, walk->sp, &frame))
		return STEP_LOST;
	/* sigreturn() can be caught with the stack pointer put back, and the address not yet. */
	if (walk->frames.count == 1 && !frame.plausible)
		return STEP_TORN;
	memcpy(walk->r, frame.r, sizeof(walk->r));
	walk->known = UINT32_MAX;
	return arrive(walk, frame.pc, walk->r[ABI_SP], true);
}

static bool is_outside_frame(struct walk *walk, struct rule *rule)
{
	uint32_t code;

	return walk->interrupted &&
	       memory_read(target_memory(walk->target), walk->pc, &code, sizeof(code)) &&
	       arch_rule_outside_frame(code, rule);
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

/* The runtime may be in a library that this very walk was the first to open. */
static enum step step_by_runtime(struct walk *walk, const struct rule *rule)
{
	target_attach_if_due(walk->target);
	vec_each(runtime, &walk->target->runtimes)
		if (runtime->ops->step_rule)
			return runtime->ops->step_rule(runtime->state, walk, rule);
	return STEP_LOST;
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
	case RULE_FIBER:
		return STEP_BASE;
	case RULE_SIGNAL:
		return step_signal(walk);
	case RULE_CLONE:
		return walk->interrupted && !walk->r[0] ? STEP_BASE : step_plain(walk, rule);
	case RULE_NONE:
		return step_by_frame_pointer(walk);
	default:
		return step_by_runtime(walk, rule);
	}
}
