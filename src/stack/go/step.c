#include "stack/go/step.h"

#include "object/decode.h"

/* The starts of runtime.g and runtime.m have not changed since before Go 1.18. */
struct goroutine {
	uint64_t stack_low, stack_high;
	uint64_t guards[2], panic, defer;
	uint64_t machine;
	uint64_t sp, pc;		 /* where it was left */
	uint64_t self, context, link[2]; /* the link register is the first of these that is not 0 */
};

enum {
	/* m.curg has moved between releases, but stays among these words. */
	FIRST_CURRENT = 20,
	LAST_CURRENT = 28,
	/* Older releases keep room under asmcgocall's slots, as Windows wants. */
	OLD_SLOTS = 40,

#ifdef __x86_64__
	G_REGISTER = 14,
	CALL_BYTES = 5,
	/* In asmcgocall's frame on the thread's stack, and in cgocallback's. */
	SAVED_G = 8,
	SAVED_DEPTH = 0,
	SAVED_THREAD_SP = 0,
#else
	G_REGISTER = 28,
	CALL_BYTES = 4,
	SAVED_G = 0,
	SAVED_DEPTH = 8,
	SAVED_THREAD_SP = 16,
#endif
};

static bool read_goroutine(struct walk *walk, uint64_t address, struct goroutine *out)
{
	return address && memory_read_now(target_memory(walk->target), address, out, sizeof(*out));
}

static bool holds(const struct goroutine *goroutine, uint64_t sp)
{
	return sp >= goroutine->stack_low && sp < goroutine->stack_high;
}

/* Finds the thread's runtime.m, as words, and the g0 that stands for its own stack. */
static bool find_machine(struct walk *walk, uint64_t words[LAST_CURRENT + 1], struct goroutine *g0)
{
	const struct abi_registers *registers = &walk->sample->registers;
	struct memory *memory = target_memory(walk->target);
	/* C code does not keep g in its register. */
	uint64_t candidates[] = { registers->r[G_REGISTER], walk->r[G_REGISTER], 0 };
	struct goroutine any;

	if (walk->sample->kind == RAW_CREATOR)
		return false;
	walk->read_live = true;
	memory_read_now(memory, registers->thread_pointer - 8, &candidates[2], 8);
	for (size_t i = 0; i < ARRAY_SIZE(candidates); i++)
		if (read_goroutine(walk, candidates[i], &any) &&
		    memory_read_now(memory, any.machine, words, 8 * (LAST_CURRENT + 1)) &&
		    read_goroutine(walk, words[0], g0) && g0->machine == any.machine)
			return true;
	return false;
}

static bool find_current(struct walk *walk, struct goroutine *current)
{
	uint64_t words[LAST_CURRENT + 1];
	struct goroutine g0;

	if (!find_machine(walk, words, &g0) || !holds(&g0, walk->sp))
		return false;
	for (int i = FIRST_CURRENT; i <= LAST_CURRENT; i++)
		if (words[i] != words[0] && read_goroutine(walk, words[i], current) &&
		    current->machine == g0.machine && holds(current, current->sp))
			return true;
	return false;
}

static bool calls(struct walk *walk, uint64_t return_address, uint64_t function)
{
	uint8_t code[DECODE_READS] = { 0 };
	uint64_t call = return_address - CALL_BYTES;

	if (!memory_read(target_memory(walk->target), call, code, CALL_BYTES))
		return false;

	struct instruction instruction = decode(code, call);

	return instruction.flow == FLOW_CALL && instruction.target == function;
}

/* Takes the step as if the stack pointer were `sp`, if that leads to a call of this function. */
static bool try_stack(struct walk *walk, const struct rule *rule, uint64_t sp)
{
	uint64_t function = walk->pc - !walk->interrupted - rule->into_function;
	struct walk before = *walk;

	walk->sp = sp;
	if (step_plain(walk, rule) == STEP_DONE && calls(walk, walk->pc, function))
		return true;
	before.read_live = walk->read_live;
	before.window_size = 0;
	*walk = before;
	return false;
}

/* The frame pointer stays on the old stack, if the function has a frame. */
static bool try_frame_pointer(struct walk *walk, const struct rule *rule)
{
#ifdef __x86_64__
	uint64_t sp = walk->r[ABI_FP] + 16 - rule->cfa_offset;
#else
	uint64_t sp = walk->r[ABI_FP] + 8;
#endif
	return rule->saved_count && (walk->known & REGISTER_BIT(ABI_FP)) &&
	       try_stack(walk, rule, sp);
}

/* A running thread may have gone on to another goroutine, or another call, since the sample. */
static bool is_as_sampled(const struct walk *walk, const struct goroutine *current)
{
	return walk->sample->kind == RAW_STILL ||
	       ((walk->known & REGISTER_BIT(ABI_FP)) && holds(current, walk->r[ABI_FP]) &&
		walk->r[ABI_FP] + 8 >= current->sp);
}

static bool try_current(struct walk *walk, const struct rule *rule)
{
	struct goroutine current;

	return find_current(walk, &current) && is_as_sampled(walk, &current) &&
	       try_stack(walk, rule, current.sp);
}

/* A callback may move the goroutine's stack, so what is saved is a depth in it. */
static bool try_saved_depth(struct walk *walk, const struct rule *rule, uint64_t slots)
{
	struct goroutine goroutine;
	uint64_t address, depth;

	if (!walk_read(walk, slots + SAVED_G, &address, sizeof(address)) ||
	    !walk_read(walk, slots + SAVED_DEPTH, &depth, sizeof(depth)))
		return false;
	if (!address)
		return try_stack(walk, rule, depth);
	return read_goroutine(walk, address, &goroutine) &&
	       try_stack(walk, rule, goroutine.stack_high - depth);
}

/* It never returns: after a preemption the scheduler runs on top of it, for no goroutine. */
static enum step leave_morestack(struct walk *walk)
{
	struct goroutine current;

	if (!find_current(walk, &current) || !is_as_sampled(walk, &current))
		return STEP_BASE;
	walk_jump(walk, current.pc, current.sp, walk->r[ABI_FP]);
#ifdef __aarch64__
	walk->r[ABI_LR] = current.link[0] ?: current.link[1];
	walk->known |= REGISTER_BIT(ABI_LR);
#endif
	return STEP_DONE;
}

/* Its frame is on both stacks, and the C callers are above the one on the thread's. */
static enum step leave_callback(struct go_walk *notes, struct walk *walk, const struct rule *rule)
{
	uint64_t words[LAST_CURRENT + 1];
	struct goroutine g0;

	if (!find_machine(walk, words, &g0))
		return STEP_LOST;
	if (!holds(&g0, walk->sp))
		walk->sp = notes->thread_sp ?: g0.sp;
	if (!walk_read(walk, walk->sp + SAVED_THREAD_SP, &notes->thread_sp, sizeof(uint64_t)))
		return STEP_LOST;
	return step_plain(walk, rule);
}

/* The goroutine's stack is not in the copy, and a running thread is soon back on it. */
static enum step lose_goroutine(struct walk *walk)
{
	uint64_t words[LAST_CURRENT + 1];
	struct goroutine g0;

	if (walk->sample->kind == RAW_RUNNING && find_machine(walk, words, &g0))
		return STEP_TORN;
	return STEP_LOST;
}

enum step go_step(struct go_walk *notes, struct walk *walk, const struct rule *rule)
{
	if (notes->serial != walk->serial)
		*notes = (struct go_walk){ .serial = walk->serial };
	if (rule->kind == RULE_GO_GROW)
		return leave_morestack(walk);
	if (rule->kind == RULE_GO_FROM_C)
		return leave_callback(notes, walk, rule);
	if (walk->interrupted && try_stack(walk, rule, walk->sp))
		return STEP_DONE;
	if (rule->kind == RULE_GO_TO_C && (try_saved_depth(walk, rule, walk->sp) ||
					   try_saved_depth(walk, rule, walk->sp + OLD_SLOTS)))
		return STEP_DONE;
	/* The goroutine tells only of the latest switch, which a callback has already led past. */
	if (try_frame_pointer(walk, rule) || (!notes->thread_sp && try_current(walk, rule)))
		return STEP_DONE;
	return lose_goroutine(walk);
}
