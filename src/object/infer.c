#include "object/infer.h"

#define UNKNOWN INT32_MIN

enum {
	MOST_FUNCTION_BYTES = 1 << 17,
	MOST_DEPTH = 1 << 30,
};

#ifdef __x86_64__
#define FOLLOWED CALLEE_SAVED
#else
#define FOLLOWED (CALLEE_SAVED | REGISTER_BIT(ABI_LR))
#endif

/* A frame just before an instruction. Depths are distances below the CFA. */
struct state {
	uint64_t address;
	int32_t sp_depth, fp_depth;
	int32_t saved_depth[ABI_REGISTERS]; /* 0 while the register holds the caller's value */
};

enum {
	SEEN = 1,
	JUMPED_TO = 2,
};

struct search {
	const struct code *code;
	uint64_t start, end, wanted;
	uint8_t *flags; /* for each byte of the function */

	VEC(struct state) sure;
	/* After a call that may never return, and that other paths lead to as well. */
	VEC(struct state) unsure;
	/* At the jump of a switch, whose table leads to what no other path reaches. */
	struct state at_switch;
	uint64_t next_case;
};

static int32_t deepen(int32_t depth, int64_t amount)
{
	int64_t result = depth - amount;

	return depth == UNKNOWN || result < 0 || result > MOST_DEPTH ? UNKNOWN : result;
}

static void move_registers(struct state *state, const struct instruction *instruction)
{
	for (size_t i = 0; i < instruction->moved_count; i++) {
		int number = instruction->moved[i];
		int32_t depth = deepen(state->sp_depth, instruction->slot + 8 * (int64_t)i);
		int32_t *saved = &state->saved_depth[number];

		if (!(FOLLOWED & REGISTER_BIT(number)))
			continue;
		if (instruction->stores && !*saved)
			*saved = depth;
		else if (!instruction->stores &&
			 (*saved == depth || instruction->effect == EFFECT_SP_FROM_FP))
			*saved = 0;
	}
}

static void apply(struct state *state, const struct instruction *instruction)
{
	move_registers(state, instruction);
	if (instruction->effect == EFFECT_ADD)
		state->sp_depth = deepen(state->sp_depth, instruction->amount);
	else if (instruction->effect == EFFECT_FP_FROM_SP)
		state->fp_depth = deepen(state->sp_depth, instruction->amount);
	else if (instruction->effect == EFFECT_SP_FROM_FP)
		state->sp_depth = deepen(state->fp_depth, instruction->amount);
	else
		state->sp_depth = UNKNOWN;
	if (!state->saved_depth[ABI_FP])
		state->fp_depth = UNKNOWN;
	state->address += instruction->length;
}

static bool is_inside(const struct search *search, uint64_t address)
{
	return address >= search->start && address < search->end;
}

static uint8_t *flags_at(const struct search *search, uint64_t address)
{
	return &search->flags[address - search->start];
}

static void flag_jump_targets(struct search *search)
{
	for (uint64_t at = search->start; at < search->end;) {
		struct instruction instruction = code_decode(search->code, at);

		if (is_inside(search, instruction.target))
			*flags_at(search, instruction.target) |= JUMPED_TO;
		at += instruction.length;
	}
}

static bool may_be_other_path(const struct search *search, uint64_t address)
{
	return is_inside(search, address) &&
	       ((*flags_at(search, address) & JUMPED_TO) ||
		code_decode(search->code, address).flow == FLOW_PADDING);
}

static void note_jump(struct search *search, const struct state *state, uint64_t target)
{
	if (target) {
		vec_push(&search->sure, *state);
		search->sure.at[search->sure.count - 1].address = target;
	} else if (!search->at_switch.address ||
		   (uint32_t)state->sp_depth > (uint32_t)search->at_switch.sp_depth) {
		/* The shallower ones are tail calls. */
		search->at_switch = *state;
	}
}

/* Follows one path until it ends. True if it came to the wanted instruction. */
static bool run(struct search *search, struct state *state)
{
	while (is_inside(search, state->address) && !(*flags_at(search, state->address) & SEEN)) {
		struct instruction instruction = code_decode(search->code, state->address);

		if (search->wanted - state->address < instruction.length)
			return true;
		*flags_at(search, state->address) |= SEEN;
		apply(state, &instruction);
		if (instruction.flow == FLOW_BRANCH || instruction.flow == FLOW_JUMP)
			note_jump(search, state, instruction.target);
		if (instruction.flow == FLOW_JUMP || instruction.flow == FLOW_STOP)
			break;
		if (instruction.flow == FLOW_CALL && may_be_other_path(search, state->address)) {
			vec_push(&search->unsure, *state);
			break;
		}
	}
	return false;
}

static bool next_case(struct search *search, struct state *state)
{
	while (search->at_switch.address && search->next_case < search->end) {
		uint64_t at = search->next_case;
		struct instruction instruction = code_decode(search->code, at);

		search->next_case += instruction.length;
		if (!(*flags_at(search, at) & SEEN) && instruction.flow != FLOW_PADDING) {
			*state = search->at_switch;
			state->address = at;
			return true;
		}
	}
	return false;
}

static bool find_state(struct search *search, struct state *state)
{
	flag_jump_targets(search);
	while (!run(search, state)) {
		if (search->sure.count)
			*state = search->sure.at[--search->sure.count];
		else if (search->unsure.count)
			*state = search->unsure.at[--search->unsure.count];
		else if (!next_case(search, state))
			return false;
	}
	return true;
}

/* It holds even where the stack pointer was lost below, but x86-64 has other uses for rbp too. */
static bool has_frame_pointer(const struct state *state)
{
#ifdef __x86_64__
	return state->fp_depth == 16 && state->saved_depth[ABI_FP] == 16;
#else
	return state->fp_depth != UNKNOWN;
#endif
}

static bool make_rule(const struct state *state, struct rule *rule)
{
	bool by_fp = state->sp_depth == UNKNOWN || has_frame_pointer(state);
	struct rule made = rule_at_entry();

	made.inferred = true;
	made.cfa_register = by_fp ? ABI_FP : ABI_SP;
	made.cfa_offset = by_fp ? state->fp_depth : state->sp_depth;
	if (made.cfa_offset == UNKNOWN)
		return false;
	for (int number = 0; number < ABI_REGISTERS; number++)
		if (state->saved_depth[number] &&
		    !rule_save(&made, number, -(int64_t)state->saved_depth[number]))
			made.kept &= ~REGISTER_BIT(number);
#ifdef __aarch64__
	if (state->saved_depth[ABI_LR] == UNKNOWN)
		return false;
	made.return_in_register = !state->saved_depth[ABI_LR];
	made.return_offset = -state->saved_depth[ABI_LR];
#endif
	*rule = made;
	return true;
}

static bool follow_to(const struct code *code, const struct span *function, uint64_t address,
		      struct state *state)
{
	struct search search = { .code = code,
				 .start = function->start,
				 .end = function->start + function->size,
				 .wanted = address,
				 .flags = xcalloc(function->size, 1),
				 .next_case = function->start };

	*state = (struct state){ .address = function->start,
				 .sp_depth = rule_at_entry().cfa_offset,
				 .fp_depth = UNKNOWN };

	bool found = find_state(&search, state);

	free(search.flags);
	vec_free(&search.sure);
	vec_free(&search.unsure);
	return found;
}

bool infer_rule(const struct code *code, uint64_t address, struct rule *rule)
{
	const struct span *function = spans_find(&code->functions, address);
	struct state state;

	return function && function->size <= MOST_FUNCTION_BYTES &&
	       follow_to(code, function, address, &state) && make_rule(&state, rule);
}

int64_t infer_fp_offset(const struct layout *layout, int fd, const struct span *function,
			uint64_t address)
{
	if (function->size > MOST_FUNCTION_BYTES)
		return -1;

	struct code code = { .address = function->start,
			     .size = function->size,
			     .bytes = xcalloc(function->size + DECODE_READS, 1) };
	struct state state;
	bool found = layout_fetch(layout, fd, code.address, code.bytes, code.size) == code.size &&
		     follow_to(&code, function, address, &state) && has_frame_pointer(&state) &&
		     state.sp_depth >= state.fp_depth;

	code_free(&code);
	return found ? state.sp_depth - state.fp_depth : -1;
}
