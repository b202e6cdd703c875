#include "stack/v8/stage.h"

#include <string.h>

#include "util/macros.h"

enum {
	MOST_PROLOGUE = 128,
};

#ifdef __x86_64__

enum {
	MOST_EPILOGUE = 16,
	COMPARE_BYTES = 6,
};

/* Optimised code has one `push %rbp; mov %rsp,%rbp`, unless it took over a running loop's frame. */
static enum v8_stage stage_in_prologue(const struct v8_heap *heap, const struct v8_code *code,
				       uint64_t pc)
{
	uint8_t bytes[MOST_PROLOGUE];
	size_t size = MIN(code->size, sizeof(bytes));

	if (pc - code->start >= size || !memory_read(heap->memory, code->start, bytes, size))
		return V8_FRAMED;

	const uint8_t *push = memmem(bytes, size, "\x55\x48\x89\xe5", 4);
	const uint8_t *at = bytes + (pc - code->start);

	if (!push || at > push + 1)
		return V8_FRAMED;
	return at > push ? V8_PUSHED : V8_BARE;
}

/* The high register that `push %r; ret` at `at` pushes, with or without a lea before it; or 0. */
static int returns_through(const uint8_t *at)
{
	if ((at[0] & 0xf8) == 0x48 && at[1] == 0x8d && (at[2] & 0xbf) == 0x24)
		at += at[2] & 0x40 ? 5 : 4;
	return at[0] == 0x41 && (at[1] & 0xf8) == 0x50 && at[2] == 0xc3 ? 8 + (at[1] & 7) : 0;
}

/*
 * After `mov %rbp,%rsp; pop %rbp` the count of arguments is compared, and `ret $n` follows. If more
 * were passed than declared, the return address is popped, they are dropped, and it is pushed.
 */
static enum v8_stage stage_in_epilogue(const struct v8_heap *heap, uint64_t pc, int *holder)
{
	uint8_t bytes[2 * MOST_EPILOGUE];
	const uint8_t *at = bytes + MOST_EPILOGUE;

	if (!memory_read(heap->memory, pc - MOST_EPILOGUE, bytes, sizeof(bytes)))
		return V8_FRAMED;
	*holder = returns_through(at);
	if (*holder)
		return V8_POPPED;
	if (*at == 0xc2 || *at == 0xc3 || (*at == 0x41 && returns_through(at + 2) && at[2] != 0x41))
		return V8_BARE;
	for (size_t since = 0; since <= COMPARE_BYTES; since++)
		if (!memcmp(at - since - 4, "\x48\x8b\xe5\x5d", 4))
			return V8_BARE;
	return V8_FRAMED;
}

#else

#define PUSH_FRAME 0xa9bf7bfd /* stp x29, x30, [sp, #-16]! */
#define POP_FRAME 0xa8c17bfd  /* ldp x29, x30, [sp], #16 */
#define RETURN 0xd65f03c0

enum {
	MOST_EPILOGUE = 12, /* instructions */
};

/* Code that took over a running loop's frame pushes none. */
static enum v8_stage stage_in_prologue(const struct v8_heap *heap, const struct v8_code *code,
				       uint64_t pc)
{
	for (uint64_t at = code->start; at < code->start + MIN(code->size, MOST_PROLOGUE); at += 4)
		if (memory_u32(heap->memory, at) == PUSH_FRAME)
			return pc <= at ? V8_BARE : pc == at + 4 ? V8_PUSHED : V8_FRAMED;
	return V8_FRAMED;
}

/* Between popping the frame and returning, the arguments are counted and dropped. */
static enum v8_stage stage_in_epilogue(const struct v8_heap *heap, uint64_t pc, UNUSED int *holder)
{
	for (uint64_t back = 1; back <= MOST_EPILOGUE; back++) {
		uint32_t instruction = memory_u32(heap->memory, pc - 4 * back);

		if (instruction == POP_FRAME || instruction == RETURN)
			return instruction == POP_FRAME ? V8_BARE : V8_FRAMED;
	}
	return V8_FRAMED;
}

#endif

enum v8_stage v8_stage_at(const struct v8_heap *heap, const struct v8_code *code, uint64_t pc,
			  int *holder)
{
	enum v8_stage stage = stage_in_prologue(heap, code, pc);

	return stage == V8_FRAMED ? stage_in_epilogue(heap, pc, holder) : stage;
}
