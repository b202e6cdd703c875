#include "stack/dotnet/unwind.h"

#include "util/macros.h"

enum operation {
	PUSH = 0,
	ALLOCATE_LARGE = 1,
	ALLOCATE_SMALL = 2,
	SET_FRAME = 3,
	SAVE = 4,
	SAVE_FAR = 5,
	SAVE_XMM = 8,
	SAVE_XMM_FAR = 9,
	SET_FRAME_LARGE = 11, /* .NET's own addition */
};

enum {
	RBP = 5,
	FORMAT = 1,
	CHAINED = 4 << 3,
	MOST_EPILOGUE = 32,

	REX_B = 0x41,
	REX_W = 0x48,
	POP = 0x58,
	RET = 0xc3,
	JMP_NEAR = 0xe9,
	INDIRECT = 0xff,
	JMP_THROUGH_RIP = 0x25,
};

/* Whether the instruction leaves the method: a return, or the jump of a tail call. */
static bool leaves_method(struct span bytes, const struct code *code)
{
	unsigned first = span_number(bytes, 0, 1), second = span_number(bytes, 1, 1);
	uint64_t target;

	switch (first) {
	case RET:
		return true;
	case INDIRECT:
		return second == JMP_THROUGH_RIP;
	case JMP_NEAR:
		/* Only a method's body makes tail calls, and it jumps into none of its funclets. */
		target = bytes.start + 5 + (int32_t)span_number(bytes, 1, 4);
		return code->part == code->start && (target <= code->start || target >= code->end);
	default:
		/* The needless REX.W is there to tell a tail call from the jump of a switch. */
		return (first & 0xf8) == REX_W && second == INDIRECT &&
		       (span_number(bytes, 2, 1) >> 3 & 7) == 4;
	}
}

/*
 * An epilogue frees the locals in one instruction, before which the frame is whole. Then it pops
 * registers, as no other compiled code does, and leaves.
 */
static bool rule_in_epilogue(struct span bytes, const struct code *code, struct unwind_rule *rule)
{
	int64_t popped = 0, fp_offset = -1;

	for (;; popped += 8) {
		bool extended = span_number(bytes, 0, 1) == REX_B;
		unsigned opcode = span_number(bytes, extended, 1);

		if ((opcode & ~7U) != POP)
			break;
		if (!extended && opcode == POP + RBP)
			fp_offset = popped;
		bytes = span_from(bytes, 1 + extended);
	}
	*rule = (struct unwind_rule){ popped, false, fp_offset < 0 ? 0 : popped - fp_offset };
	return popped || leaves_method(bytes, code);
}

/* The bytes that follow an unwind code, or -1 for one that the compilers do not write. */
static int operand_size(enum operation operation, unsigned info)
{
	switch (operation) {
	case PUSH:
	case ALLOCATE_SMALL:
	case SET_FRAME:
		return 0;
	case ALLOCATE_LARGE:
		return info ? 4 : 2;
	case SAVE:
	case SAVE_XMM:
		return 2;
	case SAVE_FAR:
	case SAVE_XMM_FAR:
	case SET_FRAME_LARGE:
		return 4;
	default:
		return -1;
	}
}

/* A prologue being undone. Offsets are from rsp, or from rbp once `from_fp` is set. */
struct undoing {
	int64_t top, fp_offset;
	bool from_fp, fp_saved;
	unsigned frame_offset; /* from the header, for SET_FRAME */
};

static void undo(struct undoing *state, enum operation operation, unsigned info, int64_t operand)
{
	switch (operation) {
	case PUSH:
		if (info == RBP) {
			state->fp_saved = true;
			state->fp_offset = state->top;
		}
		state->top += 8;
		break;
	case ALLOCATE_LARGE:
		state->top += info ? operand : 8 * operand;
		break;
	case ALLOCATE_SMALL:
		state->top += 8 * (info + 1);
		break;
	case SET_FRAME:
	case SET_FRAME_LARGE:
		state->from_fp = true;
		state->top = -16 * (operation == SET_FRAME ? state->frame_offset : operand);
		break;
	default:
		/* Registers saved by a move do not concern the walk: rbp is always pushed. */
		break;
	}
}

/* The codes run from the prologue's end back to its start; each says where its instruction ends. */
static bool rule_from_codes(struct span info, uint64_t pc_offset, struct unwind_rule *rule)
{
	struct span_cursor codes = { .span = span_part(info, 4, 2 * span_number(info, 2, 1)) };
	struct undoing state = { .frame_offset = span_number(info, 3, 1) >> 4 };

	if ((span_number(info, 0, 1) & (CHAINED | 7)) != FORMAT)
		return false;
	while (span_has_more(&codes)) {
		unsigned done_at = span_take(&codes, 1);
		unsigned code = span_take(&codes, 1);
		int size = operand_size(code & 15, code >> 4);
		int64_t operand = size > 0 ? (int64_t)span_take(&codes, size) : 0;

		if (size < 0)
			return false;
		if (done_at <= pc_offset)
			undo(&state, code & 15, code >> 4, operand);
	}
	*rule = (struct unwind_rule){ state.top, state.from_fp,
				      state.fp_saved ? state.top - state.fp_offset : 0 };
	return !codes.failed;
}

bool unwind_rule_at(const struct clr *clr, const struct code *code, uint64_t pc, bool interrupted,
		    struct unwind_rule *rule)
{
	if (interrupted && rule_in_epilogue(clr_span(clr, pc, MOST_EPILOGUE), code, rule))
		return true;
	return rule_from_codes(clr_span(clr, code->unwind_info, 4 + 2 * UINT8_MAX), pc - code->part,
			       rule);
}
