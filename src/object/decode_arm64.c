#include "object/decode.h"

#ifdef __aarch64__
#include <string.h>

#include "bpf/abi.h"

static uint32_t field(uint32_t word, int lowest, int width)
{
	return word >> lowest & ((1U << width) - 1);
}

static int64_t signed_field(uint32_t word, int lowest, int width)
{
	return (int32_t)(word << (32 - lowest - width)) >> (32 - width);
}

static bool note_flow(struct instruction *out, uint32_t word, uint64_t address)
{
	if ((word & 0x7c000000) == 0x14000000) { /* b, bl */
		out->flow = word >> 31 ? FLOW_CALL : FLOW_JUMP;
		out->target = address + 4 * signed_field(word, 0, 26);
	} else if ((word & 0xff000000) == 0x54000000 || (word & 0x7c000000) == 0x34000000) {
		bool tests_bit = (word & 0x7e000000) == 0x36000000;

		out->flow = FLOW_BRANCH;
		out->target = address + 4 * signed_field(word, 5, tests_bit ? 14 : 19);
	} else if ((word & 0xfe9f0000) == 0xd61f0000) { /* br, blr, ret */
		static const enum flow flows[] = { FLOW_JUMP, FLOW_CALL, FLOW_STOP, FLOW_STOP };

		out->flow = flows[field(word, 21, 2)];
	} else if ((word & 0xffe0001f) == 0xd4200000) { /* brk */
		out->flow = FLOW_STOP;
	} else if (word == 0xd503201f || !word) {
		out->flow = FLOW_PADDING;
	}
	return out->flow != FLOW_NEXT;
}

static void note_transfer(struct instruction *out, uint32_t word)
{
	bool vector = field(word, 26, 1), pair = (word & 0x3a000000) == 0x28000000;
	uint32_t size = field(word, 30, 2), mode; /* 1 moves sp after the access, 3 before it */
	int64_t offset;

	if (pair) {
		mode = field(word, 23, 2);
		offset = signed_field(word, 15, 7) * (4 << (vector ? size : size >> 1));
	} else if ((word & 0x3b200000) == 0x38000000) {
		mode = field(word, 10, 2);
		offset = signed_field(word, 12, 9);
	} else if ((word & 0x3b000000) == 0x39000000) {
		mode = 0;
		offset = field(word, 10, 12) << size;
	} else {
		return;
	}
	out->amount = mode & 1 ? offset : 0;
	out->slot = mode == 1 ? 0 : offset;
	out->stores = !field(word, 22, 1);
	if (vector || size != (pair ? 2 : 3) || (!pair && field(word, 23, 1)))
		return;
	out->moved[out->moved_count++] = field(word, 0, 5);
	if (pair)
		out->moved[out->moved_count++] = field(word, 10, 5);
}

static void note_arithmetic(struct instruction *out, uint32_t word)
{
	uint32_t to = field(word, 0, 5), from = field(word, 5, 5);
	int64_t amount = field(word, 10, 12) << (12 * field(word, 22, 1));
	bool constant = (word & 0xbf800000) == 0x91000000; /* add or sub */

	if (constant && to == ABI_SP && (from == ABI_SP || from == ABI_FP))
		out->effect = from == ABI_SP ? EFFECT_ADD : EFFECT_SP_FROM_FP;
	else if (constant && to == ABI_FP && from == ABI_SP)
		out->effect = EFFECT_FP_FROM_SP;
	else if (to == ABI_SP && (constant || (word & 0xbfe00000) == 0x8b200000 ||
				  (word & 0xff800000) == 0x92000000))
		out->effect = EFFECT_SP_LOST;
	else
		return;
	out->amount = field(word, 30, 1) ? -amount : amount;
}

/* adrp, and an add to its register among the next few instructions. */
static uint64_t computed_address(const uint32_t *words, size_t count, uint64_t address)
{
	int64_t pages = signed_field(words[0], 5, 19) * 4 + field(words[0], 29, 2);

	for (size_t i = 1; i < count; i++)
		if ((words[i] & 0xffc00000) == 0x91000000 &&
		    field(words[i], 5, 5) == field(words[0], 0, 5))
			return (address & ~UINT64_C(0xfff)) + pages * 4096 +
			       field(words[i], 10, 12);
	return 0;
}

struct instruction decode(const uint8_t *code, uint64_t address)
{
	struct instruction out = { .length = 4 };
	uint32_t words[DECODE_READS / 4];

	memcpy(words, code, sizeof(words));
	if (note_flow(&out, words[0], address))
		return out;
	if ((words[0] & 0x9f000000) == 0x90000000)
		out.target = computed_address(words, DECODE_READS / 4, address);
	else if ((words[0] & 0x0a000000) != 0x08000000)
		note_arithmetic(&out, words[0]);
	else if (field(words[0], 5, 5) == ABI_SP)
		note_transfer(&out, words[0]);
	return out;
}
#endif
