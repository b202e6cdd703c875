#include "stack/java/x86.h"

#include <string.h>

enum {
	REACH = 48, /* how much is read on each side of an address */
	REX_B = 0x41,
	REX_W = 0x48,
	PUSH_RBP = 0x55,
	POP = 0x58,
	POP_RBP = 0x5d,
	JUMP_IF_BELOW = 0x72,
	CALL = 0xe8,
	JUMP = 0xe9,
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

bool java_x86_is_trampoline(struct memory *memory, uint64_t pc)
{
	struct window window;
	const uint8_t *at = look(memory, pc, &window), *move = at[0] == JUMP ? at - 10 : at;

	return MATCHES(move, "\x48\xbb") && move[10] == JUMP;
}

static unsigned dwarf_number(unsigned low_bits, bool extended)
{
	static const uint8_t first_eight[] = { 0, 2, 1, 3, 7, 6, 4, 5 };

	return extended ? 8 + (low_bits & 7) : first_eight[low_bits & 7];
}

/* The length of an instruction that updates the JavaThread in r15 during a return, or 0. */
static size_t bookkeeping_length(const uint8_t *at)
{
	if (MATCHES(at, "\x41\xc6\x87")) /* mov byte [r15 + N], M */
		return 8;
	if (MATCHES(at, "\x49\xc7\x87")) /* mov qword [r15 + N], M */
		return 11;
	if (MATCHES(at, "\x49\x3b\xa7")) /* cmp rsp, [r15 + N] */
		return 7;
	return at[0] == JUMP_IF_BELOW ? 2 : 0;
}

bool java_x86_find_return(struct memory *memory, uint64_t pc, struct java_x86_return *how)
{
	struct window window;
	const uint8_t *at = look(memory, pc, &window), *end = at + REACH - 3;

	*how = (struct java_x86_return){ .sp_register = JAVA_RSP, .popped = true };
	while (at <= end) {
		bool extended = at[0] == REX_B;
		size_t length = bookkeeping_length(at);

		if (at[extended] == INDIRECT && (at[1 + extended] & 0xf8) == 0xe0) {
			how->pc_register = dwarf_number(at[1 + extended], extended); /* jmp */
			return true;
		}
		if ((at[extended] & 0xf8) == POP && how->popped) {
			how->popped = false;
			length = 1 + extended;
		} else if ((at[0] & 0xfe) == REX_W && at[1] == 0x8b && (at[2] & 0xf8) == 0xe0) {
			how->sp_register = dwarf_number(at[2], at[0] & 1); /* mov rsp, REGISTER */
			length = 3;
		}
		if (!length)
			break;
		at += length;
	}
	return false;
}
