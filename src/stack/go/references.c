#include "stack/go/references.h"

#include <string.h>

enum {
	MOST_CODE = 4096,
};

static uint32_t u32_of(const uint8_t *bytes)
{
	uint32_t value;

	memcpy(&value, bytes, sizeof(value));
	return value;
}

#ifdef __x86_64__
/* An opcode, a ModRM byte that says "relative to the next instruction", and the distance. */
static void match(const uint8_t *code, size_t size, uint64_t start, address_vec *found)
{
	/* add, sub, cmp, cmp, movslq, mov, mov, lea */
	static const uint8_t opcodes[] = { 0x03, 0x2b, 0x39, 0x3b, 0x63, 0x89, 0x8b, 0x8d };

	for (size_t at = 0; at + 6 <= size; at++)
		if ((code[at + 1] & 0xc7) == 0x05 && memchr(opcodes, code[at], sizeof(opcodes)))
			vec_push(found, start + at + 6 + (int32_t)u32_of(code + at + 2));
}
#else
/* An adrp for the page, then an add, a load or a store for the rest. */
static void match(const uint8_t *code, size_t size, uint64_t start, address_vec *found)
{
	for (size_t at = 0; at + 8 <= size; at += 4) {
		uint32_t first = u32_of(code + at), second = u32_of(code + at + 4);
		uint32_t pages = (first >> 5 & 0x7ffff) << 2 | (first >> 29 & 3);
		uint64_t page =
			((start + at) & -UINT64_C(4096)) + (int64_t)(int32_t)(pages << 11) * 2;
		uint64_t rest = second >> 10 & 0xfff;

		if ((first & 0x9f000000) != 0x90000000 || (second >> 5 & 31) != (first & 31))
			continue;
		if ((second & 0xffc00000) == 0x91000000)
			vec_push(found, page + rest);
		else if ((second & 0x3f000000) == 0x39000000)
			vec_push(found, page + (rest << (second >> 30)));
	}
}
#endif

void go_references(struct memory *memory, uint64_t start, uint64_t end, address_vec *found)
{
	uint8_t code[MOST_CODE];
	size_t size = MIN(end - start, sizeof(code));

	if (memory_read(memory, start, code, size))
		match(code, size, start, found);
}
