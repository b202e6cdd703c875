#include "stack/v8/step.h"

#include <string.h>

#include "stack/step.h"
#include "stack/v8/deopt.h"
#include "stack/v8/positions.h"

enum {
	/* A builtin without a frame may save every register before it calls C. */
	MOST_FRAMELESS_WORDS = 64,
	MOST_PROLOGUE = 128,
	MOST_EPILOGUE = 16,
	COMPARE_BYTES = 6,

	/* While a bytecode's handler runs. DWARF numbers. */
	OFFSET_REGISTER = 9,
	BYTECODES_REGISTER = 12,
};

/* What lies under the frame pointer. Only interpreted and baseline frames have the first two. */
struct slots {
	uint64_t offset, bytecodes, argument_count, function, context;
};

/* The frame that the frame pointer points at. */
struct js_frame {
	struct slots slots;
	bool typed;	 /* it is a stub's, or is not yet complete */
	uint64_t shared; /* 0 if it is typed, or its function cannot be read */
};

static struct js_frame read_frame(const struct v8_heap *heap, struct walk *walk)
{
	uint64_t fp = walk->r[ABI_FP], words[sizeof(struct slots) / V8_WORD] = { 0 };
	size_t count = MIN((fp - walk->sp) / V8_WORD, ARRAY_SIZE(words));
	struct js_frame frame = { .typed = true };

	if (!(walk->known & REGISTER_BIT(ABI_FP)) || fp < walk->sp ||
	    !walk_read(walk, fp - count * V8_WORD, words + ARRAY_SIZE(words) - count,
		       count * V8_WORD))
		return frame;
	memcpy(&frame.slots, words, sizeof(words));
	frame.typed = !v8_is_object(frame.slots.context) || !v8_is_object(frame.slots.function);
	if (!frame.typed) {
		/* The function may have moved since the sample; its old copy has lost only its map.
		 */
		uint64_t shared =
			v8_field(heap, frame.slots.function, heap->layout.function_shared);

		frame.shared = v8_type(heap, shared) == heap->layout.shared_type ? shared : 0;
	}
	return frame;
}

/* Follows the frame pointer, whatever instruction the thread is at. */
static enum step leave_frame(struct walk *walk)
{
	walk->interrupted = false;
	return step_by_frame_pointer(walk);
}

/* For a function whose frame is not there: `pushed` bytes lie on top of its return address. */
static enum step leave_entry(struct walk *walk, int32_t pushed)
{
	struct rule rule = rule_at_entry();

	rule.cfa_offset += pushed;
	walk->doubtful = true;
	return step_plain(walk, &rule);
}

/* The heap is read later than a running thread's stack, and may have changed in between. */
static enum step leave_unnamed(struct walk *walk)
{
	if (walk->sample->kind == RAW_RUNNING)
		return STEP_TORN;
	walk_push(walk, v8_place_unnamed());
	return leave_frame(walk);
}

static bool runs_in(const struct js_frame *frame, const struct v8_code *code)
{
	return code->tier == V8_BASELINE
		       ? code->data == frame->slots.bytecodes
		       : code->tier == V8_OPTIMISED && code->shared == frame->shared;
}

static enum step leave_function(struct v8_stepper *stepper, struct walk *walk,
				const struct js_frame *frame, const struct v8_code *code)
{
	const struct v8_heap *heap = &stepper->heap;
	uint64_t shared = code->tier == V8_OPTIMISED ? code->shared : frame->shared;

	if (code->tier == V8_BASELINE && (!shared || v8_bytecodes_of(heap, shared) != code->data))
		return leave_unnamed(walk);

	uint64_t address = code->tier == V8_OPTIMISED
				   ? v8_code_origin(heap, code, walk->pc, !walk->interrupted)
				   : walk->pc - !walk->interrupted;

	walk_push(walk, address ? v8_place_code(heap, &stepper->places, shared, code, address)
				: v8_place_function(heap, &stepper->places, shared));
	return leave_frame(walk);
}

/* A builtin without a frame runs in its caller's. Returns where that caller goes on; or 0. */
static uint64_t find_caller(struct v8_stepper *stepper, struct walk *walk,
			    const struct js_frame *frame, struct v8_code *code)
{
	uint64_t end =
		MIN(walk->r[ABI_FP] - 3 * V8_WORD, walk->sp + MOST_FRAMELESS_WORDS * V8_WORD);

	for (uint64_t at = walk->sp, word; at < end && walk_read(walk, at, &word, V8_WORD);
	     at += V8_WORD) {
		const struct mapping *mapping = maps_find(target_maps(walk->target), word);

		if (mapping && mapping->executable && !mapping->inode &&
		    walk_call_before(stepper->heap.memory, word) != ARCH_NO_CALL &&
		    v8_code_find(&stepper->heap, &stepper->codes, word - 1, code) &&
		    runs_in(frame, code))
			return word;
	}
	return 0;
}

/* The frame has the offset of the latest call. Between calls it is only in a register. */
static uint64_t bytecode_offset(const struct v8_heap *heap, const struct walk *walk,
				const struct slots *slots)
{
	uint64_t first = heap->layout.bytecode_data - 1;
	uint64_t live = walk->r[OFFSET_REGISTER] - first;

	if (walk->interrupted && walk->r[BYTECODES_REGISTER] == slots->bytecodes &&
	    live < (uint64_t)v8_smi(v8_field(heap, slots->bytecodes, V8_WORD)))
		return live;
	/* The check of the stack on entry comes one before the first. */
	return MAX(v8_smi(slots->offset) - (int64_t)first, 0);
}

/* For code that belongs to no function, and runs in the frame of one. */
static enum step leave_borrowed(struct v8_stepper *stepper, struct walk *walk,
				const struct js_frame *frame)
{
	const struct v8_heap *heap = &stepper->heap;
	const struct slots *slots = &frame->slots;
	struct v8_code code;
	uint64_t caller = find_caller(stepper, walk, frame, &code);

	if (caller) {
		walk->pc = caller;
		walk->interrupted = false;
		return leave_function(stepper, walk, frame, &code);
	}
	if (slots->bytecodes && slots->offset && v8_is_smi(slots->offset) &&
	    slots->bytecodes == v8_bytecodes_of(heap, frame->shared))
		walk_push(walk,
			  v8_place_bytecode(heap, &stepper->places, frame->shared, slots->bytecodes,
					    bytecode_offset(heap, walk, slots)));
	else if (walk->sample->kind == RAW_RUNNING && v8_is_smi(slots->offset) &&
		 v8_type(heap, slots->bytecodes) == heap->layout.bytecode_type)
		return STEP_TORN;
	else
		walk_push(walk, v8_place_function(heap, &stepper->places, frame->shared));
	return leave_frame(walk);
}

static bool is_outside_frame(const struct v8_heap *heap, const struct walk *walk)
{
	struct rule rule;

	return walk->interrupted &&
	       arch_rule_outside_frame(memory_u32(heap->memory, walk->pc), &rule);
}

enum step v8_step_builtin(struct v8_stepper *stepper, struct walk *walk)
{
	const struct v8_heap *heap = &stepper->heap;
	struct js_frame frame = read_frame(heap, walk);

	walk_push(walk, target_locate(walk->target, walk->pc - !walk->interrupted));
	if (frame.typed || is_outside_frame(heap, walk))
		return step_by_frame_pointer(walk);
	if (!frame.shared)
		return leave_unnamed(walk);
	return v8_script_of(heap, frame.shared) ? leave_borrowed(stepper, walk, &frame)
						: leave_frame(walk);
}

enum stage {
	STAGE_FRAMED,
	STAGE_BARE,   /* the return address is on top of the stack */
	STAGE_PUSHED, /* and the frame pointer on top of that */
	STAGE_POPPED, /* it is in a register */
};

/* Optimised code has one `push %rbp; mov %rsp,%rbp`, unless it took over a running loop's frame. */
static enum stage stage_in_prologue(const struct v8_heap *heap, const struct v8_code *code,
				    uint64_t pc)
{
	uint8_t bytes[MOST_PROLOGUE];
	size_t size = MIN(code->size, sizeof(bytes));

	if (pc - code->start >= size || !memory_read(heap->memory, code->start, bytes, size))
		return STAGE_FRAMED;

	const uint8_t *push = memmem(bytes, size, "\x55\x48\x89\xe5", 4);
	const uint8_t *at = bytes + (pc - code->start);

	if (!push || at > push + 1)
		return STAGE_FRAMED;
	return at > push ? STAGE_PUSHED : STAGE_BARE;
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
static enum stage stage_in_epilogue(const struct v8_heap *heap, uint64_t pc, int *holder)
{
	uint8_t bytes[2 * MOST_EPILOGUE];
	const uint8_t *at = bytes + MOST_EPILOGUE;

	if (!memory_read(heap->memory, pc - MOST_EPILOGUE, bytes, sizeof(bytes)))
		return STAGE_FRAMED;
	*holder = returns_through(at);
	if (*holder)
		return STAGE_POPPED;
	if (*at == 0xc2 || *at == 0xc3 || (*at == 0x41 && returns_through(at + 2) && at[2] != 0x41))
		return STAGE_BARE;
	for (size_t since = 0; since <= COMPARE_BYTES; since++)
		if (!memcmp(at - since - 4, "\x48\x8b\xe5\x5d", 4))
			return STAGE_BARE;
	return STAGE_FRAMED;
}

static enum step leave_interrupted(struct v8_stepper *stepper, struct walk *walk,
				   const struct js_frame *frame, const struct v8_code *code)
{
	const struct v8_heap *heap = &stepper->heap;
	enum stage stage = stage_in_prologue(heap, code, walk->pc);
	int holder = 0;

	if (stage == STAGE_FRAMED)
		stage = stage_in_epilogue(heap, walk->pc, &holder);
	if (stage == STAGE_FRAMED)
		return leave_function(stepper, walk, frame, code);
	walk_push(walk, v8_place_function(heap, &stepper->places, code->shared));
	if (stage != STAGE_POPPED)
		return leave_entry(walk, stage == STAGE_PUSHED ? V8_WORD : 0);
	walk_jump(walk, walk->r[holder], walk->sp, walk->r[ABI_FP]);
	return STEP_DONE;
}

/* Baseline code calls a builtin to build its frame, and jumps to another to leave it. */
static bool is_before_frame(const struct v8_heap *heap, const struct v8_code *code, uint64_t pc)
{
	uint8_t bytes[MOST_PROLOGUE + ARCH_CALL_BYTES] = { 0 };
	size_t size = pc - code->start;

	if (size > MOST_PROLOGUE ||
	    !memory_read(heap->memory, code->start, bytes + ARCH_CALL_BYTES, size))
		return false;

	v8_bytes table = { 0 };

	v8_read_byte_array(heap, code->positions, &table);

	bool before = size < v8_baseline_body(&table);

	vec_free(&table);
	for (size_t end = 1; before && end <= size; end++)
		before = arch_call_ending(bytes + end) == ARCH_NO_CALL;
	return before;
}

enum step v8_step_compiled(struct v8_stepper *stepper, struct walk *walk)
{
	const struct v8_heap *heap = &stepper->heap;
	struct js_frame frame = read_frame(heap, walk);
	struct v8_code code;

	if (!v8_code_find(heap, &stepper->codes, walk->pc - !walk->interrupted, &code) ||
	    code.tier == V8_STUB) {
		/* V8 may keep a copy of the builtins beside its compiled code. */
		if (!frame.shared || !v8_script_of(heap, frame.shared) ||
		    is_outside_frame(heap, walk))
			return STEP_NOT_MINE;
		return leave_borrowed(stepper, walk, &frame);
	}
	if (walk->interrupted && code.tier == V8_OPTIMISED)
		return leave_interrupted(stepper, walk, &frame, &code);
	if (walk->interrupted && is_before_frame(heap, &code, walk->pc))
		return leave_entry(walk, 0);
	return leave_function(stepper, walk, &frame, &code);
}
