#include "stack/java/step.h"

#include "stack/java/arm64.h"
#include "stack/java/caller.h"
#include "stack/java/stub.h"
#include "stack/java/virtual.h"

enum {
	/* From the frame pointer of a call from C++. */
	CALL_WRAPPER_SLOT = ARCH_IS_X86_64 ? -48 : -64,
	ARM64_BYTECODE_REGISTER = 22,
};

static enum step jump(struct walk *walk, struct java_place caller)
{
	walk_jump(walk, caller.pc, caller.sp, caller.fp);
	return STEP_DONE;
}

static enum step step_stub(struct java_jvm *jvm, struct walk *walk, struct java_blob *blob)
{
	struct java_place caller;

	walk_push(walk, java_code_locate_blob(&jvm->code, blob));

	bool found = ARCH_IS_X86_64 ? java_caller_of_stub(jvm, walk, blob, &caller)
				    : java_arm64_caller_of_stub(jvm, walk, blob, &caller);

	return found ? jump(walk, caller) : STEP_LOST;
}

static enum step step_entry(struct java_jvm *jvm, struct walk *walk)
{
	struct frame frame = { .name = "call_stub",
			       .module = jvm->vm.library,
			       .kind = FRAME_NATIVE };

	jvm->entry_fp = java_register(walk, ABI_FP);
	if (jvm->entry_fp < walk->sp)
		return STEP_LOST;
	walk_push(walk, location_of(0, &frame, 1));
	return jump(walk, java_caller_by_fp(walk, jvm->entry_fp));
}

static bool follows_java(const struct java_jvm *jvm, const struct walk *walk)
{
	size_t count = walk->frames.count;

	return count && java_code_contains(&jvm->code, walk->frames.at[count - 1].pc);
}

static enum step step_interpreted_x86(struct java_jvm *jvm, struct walk *walk,
				      struct java_blob *blob)
{
	uint64_t fp = java_register(walk, JAVA_RBP), r13 = java_register(walk, JAVA_R13);
	uint64_t bytecode_at = fp + jvm->interpreter.bytecode_slot;
	const struct location *location = java_code_locate_blob(&jvm->code, blob);
	struct java_place caller;

	if (java_caller_of_leaving(jvm, walk, &caller)) {
		walk_push(walk, location);
		return jump(walk, caller);
	}
	if (java_interpreter_is_frameless(&jvm->interpreter, walk->pc))
		return step_stub(jvm, walk, blob);
	if (fp < walk->sp)
		return STEP_LOST;
	/* An exception has removed this frame, and rbp is that of one far outward. */
	if (!follows_java(jvm, walk) && java_is_calling_compiled(jvm, walk, fp)) {
		walk_push(walk, location);
		return STEP_LOST;
	}
	/* A frame that is being filled in does not yet say whose it is. */
	if (!walk->interrupted || walk->sp <= bytecode_at)
		location = java_interpreter_locate(&jvm->interpreter,
						   java_stack_word(walk, fp + JAVA_FRAME_METHOD),
						   java_stack_word(walk, bytecode_at), r13);
	if (!location)
		return STEP_LOST;
	walk_push(walk, location);
	caller = java_caller_by_fp(walk, fp);
	caller.sp = walk->sp < fp ? java_stack_word(walk, fp + JAVA_FRAME_CALLER_SP) : r13;
	return caller.sp > fp && java_code_contains(&jvm->code, caller.pc) ? jump(walk, caller)
									   : STEP_LOST;
}

static enum step step_interpreted_arm64(struct java_jvm *jvm, struct walk *walk,
					struct java_blob *blob)
{
	uint64_t fp = java_register(walk, ABI_FP);
	struct java_place caller;

	if (java_interpreter_is_frameless(&jvm->interpreter, walk->pc) ||
	    (walk->interrupted && java_arm64_has_left_frame(jvm->vm.memory, walk->pc)))
		return step_stub(jvm, walk, blob);

	const struct location *location = java_interpreter_locate(
		&jvm->interpreter, java_stack_word(walk, fp + JAVA_FRAME_METHOD),
		java_stack_word(walk, fp + jvm->interpreter.bytecode_slot),
		java_register(walk, ARM64_BYTECODE_REGISTER));

	if (fp < walk->sp || !location)
		return STEP_LOST;
	walk_push(walk, location);
	return java_arm64_caller_of_interpreted(jvm, walk, fp, &caller) ? jump(walk, caller)
									: STEP_LOST;
}

/* The site whose scope names the frame. */
static struct java_site *naming_site(struct java_jvm *jvm, struct walk *walk,
				     struct java_site *site)
{
	const struct java_blob *blob = site->blob;
	uint64_t pc = walk->pc;

	if (java_blob_is_deopt(blob, pc))
		pc = java_stack_word(walk, walk->sp + blob->original_pc_offset);
	else if (walk->interrupted)
		pc++; /* a scope is recorded at the end of its instruction */

	struct java_site *named = java_code_find(&jvm->code, pc);

	return named && named->blob == blob ? named : site;
}

static enum step step_method(struct java_jvm *jvm, struct walk *walk, struct java_site *site)
{
	struct java_place caller;
	bool in_body;

	site = naming_site(jvm, walk, site);

	bool found = ARCH_IS_X86_64
			     ? java_caller_of_method(jvm, walk, site, &caller, &in_body)
			     : java_arm64_caller_of_method(jvm, walk, site, &caller, &in_body);

	/* A trampoline lies in the blob of the very method that has called it. */
	if (ARCH_IS_X86_64 && found && !in_body && java_x86_is_trampoline(jvm->vm.memory, walk->pc))
		return jump(walk, caller);

	const struct location *location = in_body ? java_code_locate(&jvm->code, site)
						  : java_code_locate_blob(&jvm->code, site->blob);

	if (!location)
		return STEP_LOST;
	walk_push(walk, location);
	return found ? jump(walk, caller) : STEP_LOST;
}

/* Java calls none of the continuation stubs, so if it returns to one, that is the barrier. */
static enum step step_continuation(struct java_jvm *jvm, struct walk *walk, struct java_blob *blob)
{
	struct java_place carrier;

	if (follows_java(jvm, walk))
		return java_virtual_cross(jvm, walk, &carrier) ? jump(walk, carrier) : STEP_LOST;
	/* Frames are being copied to the stack. */
	walk_push(walk, java_code_locate_blob(&jvm->code, blob));
	return STEP_LOST;
}

enum step java_step(struct java_jvm *jvm, struct walk *walk)
{
	if (!java_code_contains(&jvm->code, walk->pc))
		return STEP_NOT_MINE;
	if (walk->pc == jvm->code.call_return)
		return step_entry(jvm, walk);

	struct java_site *site = java_code_find(&jvm->code, walk->pc);

	if (!site)
		return STEP_LOST;
	switch (site->blob->kind) {
	case JAVA_BLOB_INTERPRETER:
		return ARCH_IS_X86_64 ? step_interpreted_x86(jvm, walk, site->blob)
				      : step_interpreted_arm64(jvm, walk, site->blob);
	case JAVA_BLOB_COMPILED:
	case JAVA_BLOB_NATIVE_WRAPPER:
		return step_method(jvm, walk, site);
	case JAVA_BLOB_CONTINUATION:
		return step_continuation(jvm, walk, site->blob);
	default:
		return step_stub(jvm, walk, site->blob);
	}
}

/* A JavaFrameAnchor: the last Java frame before native code, with `sp` 0 if there is none. */
static bool read_anchor(struct java_jvm *jvm, struct walk *walk, uint64_t anchor, bool on_stack,
			struct java_place *place)
{
	const struct java_layout *layout = &jvm->vm.layout;
	const uint64_t offsets[] = { layout->anchor_pc, layout->anchor_sp, layout->anchor_fp };
	uint64_t *parts[] = { &place->pc, &place->sp, &place->fp };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (on_stack ? !walk_read(walk, anchor + offsets[i], parts[i], 8)
			     : !memory_read_now(jvm->vm.memory, anchor + offsets[i], parts[i], 8))
			return false;
	if (place->sp && !place->pc)
		place->pc = java_stack_word(walk, place->sp - 8);
	return true;
}

/* Each call from C++ into Java saves the anchor that the thread had. */
static bool read_saved_anchor(struct java_jvm *jvm, struct walk *walk, struct java_place *place)
{
	uint64_t wrapper = java_stack_word(walk, jvm->entry_fp + CALL_WRAPPER_SLOT);

	return wrapper > jvm->entry_fp &&
	       read_anchor(jvm, walk, wrapper + jvm->vm.layout.wrapper_anchor, true, place) &&
	       (!place->sp || place->sp > wrapper);
}

static bool find_anchor(struct java_jvm *jvm, struct walk *walk, struct java_place *place)
{
	for (size_t i = walk->frames.count; i--;) {
		uint64_t pc = walk->frames.at[i].pc;

		if (java_code_contains(&jvm->code, pc))
			return pc == jvm->code.call_return && read_saved_anchor(jvm, walk, place);
	}
	/* The anchor of a thread that has run on is newer than its sample. */
	if (walk->sample->kind != RAW_STILL)
		return false;

	uint64_t thread = java_threads_find(&jvm->threads, walk->sample->own_tid);

	return thread &&
	       read_anchor(jvm, walk, thread + jvm->vm.layout.thread_anchor, false, place) &&
	       place->sp;
}

/* Steps through one run of Java frames, up to the call from C++ that began it. */
static bool step_to_entry(struct java_jvm *jvm, struct walk *walk)
{
	while (walk->frames.count < WALK_MOST_FRAMES) {
		bool is_entry = walk->pc == jvm->code.call_return;

		if (java_step(jvm, walk) != STEP_DONE)
			return false;
		if (is_entry)
			return true;
	}
	return false;
}

void java_step_resume(struct java_jvm *jvm, struct walk *walk)
{
	static const struct frame gap = { .name = "[native frames]", .kind = FRAME_NATIVE };
	struct java_place place;

	while (walk->cut && walk->frames.count < WALK_MOST_FRAMES &&
	       find_anchor(jvm, walk, &place)) {
		walk_jump(walk, 0, place.sp, 0);
		walk_push(walk, location_of(0, &gap, 1));
		walk->cut =
			place.sp; /* with no Java frame left, only the thread's start is missing */
		jump(walk, place);
		if (!place.sp || !step_to_entry(jvm, walk))
			return;
	}
}
