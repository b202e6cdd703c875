#include "stack/java/x86.h"

#include <string.h>

enum {
	REACH = 16, /* how much is read on each side of an address */
	REX_B = 0x41,
	REX_W = 0x48,
	PUSH_RBP = 0x55,
	POP = 0x58,
	POP_RBP = 0x5d,
	LEAVE = 0xc9,
	CALL = 0xe8,
	INDIRECT = 0xff, /* a call or a jump, by the next byte */
};

#define MATCHES(code, bytes) (!memcmp(code, bytes, sizeof(bytes) - 1))

#define MOV_RBP_RSP "\x48\x8b\xec"

struct window {
	uint8_t bytes[2 * REACH];
};

/* Returns the place of `pc` in the window, which is zeroed if it cannot be read. */
static const uint8_t *look(struct memory *memory, uint64_t pc, struct window *window)
{
	if (!memory_read(memory, pc - REACH, window->bytes, sizeof(window->bytes)))
		*window = (struct window){ 0 };
	return window->bytes + REACH;
}

static int32_t displacement(const uint8_t *code)
{
	int32_t value;

	memcpy(&value, code, sizeof(value));
	return value;
}

static bool is_indirect_call(const uint8_t *code)
{
	return code[0] == INDIRECT && (code[1] & 0x38) == 0x10;
}

bool java_x86_follows_call(struct memory *memory, uint64_t pc)
{
	struct window window;
	const uint8_t *at = look(memory, pc, &window);

	return at[-5] == CALL || is_indirect_call(at - 2) || is_indirect_call(at - 3) ||
	       is_indirect_call(at - 6);
}

uint64_t java_x86_call_target(struct memory *memory, uint64_t pc)
{
	struct window window;
	const uint8_t *at = look(memory, pc, &window);
	uint64_t target = 0;

	/* mov r10, TARGET; call r10 */
	if (MATCHES(at - 13, "\x49\xba") && MATCHES(at - 3, "\x41\xff\xd2"))
		memcpy(&target, at - 11, sizeof(target));
	else if (at[-5] == CALL)
		target = pc + displacement(at - 4);
	return target;
}

static bool is_sub_rsp(const uint8_t *code)
{
	return MATCHES(code, "\x48\x83\xec") || MATCHES(code, "\x48\x81\xec");
}

bool java_x86_holds_only_fp(struct memory *memory, uint64_t pc)
{
	struct window window;
	const uint8_t *at = look(memory, pc, &window);

	if (at[0] == POP_RBP)
		return true;
	if (at[-1] == PUSH_RBP)
		return is_sub_rsp(at) || MATCHES(at, MOV_RBP_RSP);
	return at[-4] == PUSH_RBP && MATCHES(at - 3, MOV_RBP_RSP) && is_sub_rsp(at);
}

bool java_x86_is_saving_fp(struct memory *memory, uint64_t pc, uint64_t frame_size)
{
	struct window window;
	const uint8_t *at = look(memory, pc, &window);
	int64_t slot = (int64_t)frame_size - 16;

	/* mov [rsp + SLOT], rbp, with 8 or 32 bits of displacement */
	return (MATCHES(at, "\x48\x89\x6c\x24") && at[4] == slot) ||
	       (MATCHES(at, "\x48\x89\xac\x24") && displacement(at + 4) == slot);
}

static unsigned dwarf_number(unsigned low_bits, bool extended)
{
	static const uint8_t first_eight[] = { 0, 2, 1, 3, 7, 6, 4, 5 };

	return extended ? 8 + (low_bits & 7) : first_eight[low_bits & 7];
}

/* Whether a return starts at `leave`, and has an instruction at `at`. */
static bool match_return(const uint8_t *leave, const uint8_t *at, struct java_x86_return *how)
{
	bool extended = leave[1] == REX_B;
	const uint8_t *pop = leave + 1 + extended, *move = pop + 1, *jump = move + 3;

	if (leave[0] != LEAVE || (pop[0] & 0xf8) != POP || (move[0] & 0xfe) != REX_W ||
	    move[1] != 0x8b || (move[2] & 0xf8) != 0xe0)
		return false;
	*how = (struct java_x86_return){
		.pc_register = dwarf_number(pop[0], extended),
		.sp_register = dwarf_number(move[2], move[0] & 1),
		.popped = at > pop,
	};
	return at == leave + 1 || at == move || at == jump;
}

bool java_x86_find_return(struct memory *memory, uint64_t pc, struct java_x86_return *how)
{
	struct window window;
	const uint8_t *at = look(memory, pc, &window);

	for (int back = 1; back <= 6; back++)
		if (match_return(at - back, at, how))
			return true;
	return false;
}
