#include "stack/v8/step.h"

#include <string.h>

#include "stack/step.h"
#include "stack/v8/deopt.h"
#include "stack/v8/positions.h"
#include "stack/v8/stage.h"

enum {
	/* A builtin without a frame may save every register before it calls C. */
	MOST_FRAMELESS_WORDS = 64,
	MOST_PROLOGUE = 128,
	PUSHED_BYTES = ARCH_IS_X86_64 ? 8 : 16,

	/* A frame that C++ entered has one of these markers in place of a context. */
	ENTRY_MARKER = 2,
	CONSTRUCT_ENTRY_MARKER = 4,
	/* On arm64 it keeps eighteen registers above its frame pointer. */
	ENTRY_SAVED_BYTES = ARCH_IS_X86_64 ? 0 : 18 * 8,

	/* While a bytecode's handler runs. DWARF numbers. */
	OFFSET_REGISTER = ARCH_IS_X86_64 ? 9 : 19,
	BYTECODES_REGISTER = ARCH_IS_X86_64 ? 12 : 20,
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

/* For a function whose frame is not there. */
static enum step leave_entry(struct walk *walk, enum v8_stage stage)
{
	struct rule rule = rule_at_entry();

	rule.cfa_offset += stage == V8_PUSHED ? PUSHED_BYTES : 0;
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

static bool returns_into(struct v8_stepper *stepper, struct walk *walk,
			 const struct js_frame *frame, uint64_t address, struct v8_code *code)
{
	const struct mapping *mapping = maps_find(target_maps(walk->target), address);

	return mapping && mapping->executable && !mapping->inode &&
	       walk_call_before(stepper->heap.memory, address) != ARCH_NO_CALL &&
	       v8_code_find(&stepper->heap, &stepper->codes, address - 1, code) &&
	       runs_in(frame, code);
}

/* A builtin without a frame runs in its caller's. Returns where that caller goes on; or 0. */
static uint64_t find_caller(struct v8_stepper *stepper, struct walk *walk,
			    const struct js_frame *frame, struct v8_code *code)
{
	uint64_t end =
		MIN(walk->r[ABI_FP] - 3 * V8_WORD, walk->sp + MOST_FRAMELESS_WORDS * V8_WORD);

#ifdef __aarch64__
	if (walk->interrupted && returns_into(stepper, walk, frame, walk->r[ABI_LR], code))
		return walk->r[ABI_LR];
#endif
	for (uint64_t at = walk->sp, word; at < end && walk_read(walk, at, &word, V8_WORD);
	     at += V8_WORD)
		if (returns_into(stepper, walk, frame, word, code))
			return word;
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

static enum step leave_typed(struct walk *walk, const struct js_frame *frame)
{
	enum step step = step_by_frame_pointer(walk);

	if (frame->slots.context == ENTRY_MARKER || frame->slots.context == CONSTRUCT_ENTRY_MARKER)
		walk->sp += ENTRY_SAVED_BYTES;
	return step;
}

enum step v8_step_builtin(struct v8_stepper *stepper, struct walk *walk)
{
	const struct v8_heap *heap = &stepper->heap;
	struct js_frame frame = read_frame(heap, walk);

	walk_push(walk, target_locate(walk->target, walk->pc - !walk->interrupted));
	if (is_outside_frame(heap, walk))
		return step_by_frame_pointer(walk);
	if (frame.typed)
		return leave_typed(walk, &frame);
	if (!frame.shared)
		return leave_unnamed(walk);
	return v8_script_of(heap, frame.shared) ? leave_borrowed(stepper, walk, &frame)
						: leave_frame(walk);
}

static enum step leave_interrupted(struct v8_stepper *stepper, struct walk *walk,
				   const struct js_frame *frame, const struct v8_code *code)
{
	const struct v8_heap *heap = &stepper->heap;
	int holder = 0;
	enum v8_stage stage = v8_stage_at(heap, code, walk->pc, &holder);

	if (stage == V8_FRAMED)
		return leave_function(stepper, walk, frame, code);
	walk_push(walk, v8_place_function(heap, &stepper->places, code->shared));
	if (stage != V8_POPPED)
		return leave_entry(walk, stage);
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
	if (!walk->interrupted || !is_before_frame(heap, &code, walk->pc))
		return leave_function(stepper, walk, &frame, &code);

	/* On arm64 baseline code links its frame itself, before it calls that builtin. */
	enum v8_stage stage = ARCH_IS_X86_64 ? V8_BARE : v8_stage_at(heap, &code, walk->pc, NULL);

	return stage == V8_FRAMED ? leave_frame(walk) : leave_entry(walk, stage);
}
