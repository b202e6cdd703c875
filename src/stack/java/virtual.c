#include "stack/java/virtual.h"

#include "stack/java/caller.h"

enum {
	MOST_CHUNKS = 1024,
};

/* The Continuation that the carrier runs now, if the sample's entry frame names the same one. */
static uint64_t find_continuation(struct java_jvm *jvm, struct walk *walk, uint64_t entry_end)
{
	struct java_virtual *fields = &jvm->virtual;
	uint64_t thread = java_threads_object(&jvm->threads, walk->sample->own_tid);

	if (!thread)
		return 0;
	if (!fields->continuation)
		fields->continuation = java_heap_field(
			&jvm->vm, memory_u64(jvm->vm.memory, jvm->vm.layout.thread_class_at),
			"cont");

	uint64_t continuation = java_heap_follow(&jvm->heap, thread + fields->continuation);

	for (uint64_t slot = walk->sp; continuation && slot < entry_end; slot += 8)
		if (java_stack_word(walk, slot) == continuation)
			return continuation;
	return 0;
}

static bool learn_chunks(struct java_jvm *jvm, uint64_t chunk)
{
	struct java_virtual *fields = &jvm->virtual;
	const struct java_vm *vm = &jvm->vm;

	if (!fields->chunk_parent || !fields->chunk_sp || !fields->chunk_bottom) {
		uint64_t class = java_heap_class_of(&jvm->heap, chunk);

		fields->chunk_parent = java_heap_field(vm, class, "parent");
		fields->chunk_sp = java_heap_field(vm, class, "sp");
		fields->chunk_bottom = java_heap_field(vm, class, "bottom");
		/* The stack follows the fields, whose size the class gives above a flag. */
		fields->chunk_stack = memory_u32(vm->memory, class + vm->layout.class_layout) & ~7;
	}
	return fields->chunk_parent && fields->chunk_sp && fields->chunk_bottom;
}

/* In a chunk, a frame's pointers into the stack are distances in words. */
static uint64_t follow_distance(const struct java_jvm *jvm, uint64_t from, uint64_t slot)
{
	return from + 8 * memory_u64(jvm->vm.memory, slot);
}

/* `sp` lies just above the frame's address and frame pointer; `own_sp` is where its slots begin. */
struct frozen {
	uint64_t sp, own_sp, end;
};

static const struct location *thaw_interpreted(struct java_jvm *jvm, struct frozen *frame)
{
	struct memory *memory = jvm->vm.memory;
	uint64_t fp = follow_distance(jvm, frame->sp - 16, frame->sp - 16);
	bool is_last = follow_distance(jvm, fp, fp + JAVA_FRAME_LOCALS) + 8 >= frame->end;

	if (fp < frame->sp)
		return NULL;
	frame->sp = is_last ? frame->end : fp + 16;
	frame->own_sp = follow_distance(jvm, fp, fp + JAVA_FRAME_CALLER_SP);
	return java_interpreter_locate(&jvm->interpreter,
				       memory_u64(memory, fp + JAVA_FRAME_METHOD),
				       memory_u64(memory, fp + jvm->interpreter.bytecode_slot), 0);
}

/* Names a frame, and moves to its caller. */
static const struct location *thaw(struct java_jvm *jvm, struct frozen *frame)
{
	uint64_t pc = memory_u64(jvm->vm.memory, frame->sp - 8);
	struct java_site *site = java_code_find(&jvm->code, pc);

	if (site && site->blob->kind == JAVA_BLOB_INTERPRETER)
		return thaw_interpreted(jvm, frame);
	if (site && java_blob_is_deopt(site->blob, pc))
		site = java_code_find(
			&jvm->code,
			memory_u64(jvm->vm.memory, frame->own_sp + site->blob->original_pc_offset));
	if (!site || !site->scope.exact)
		return NULL;
	frame->sp = frame->own_sp += site->blob->frame_size;
	return java_code_locate(&jvm->code, site);
}

/*
 * From 24 a thread can be unmounted within the JVM: in the stub through which compiled code enters
 * a monitor, or in the native Object.wait0(). Neither has a scope.
 */
static void thaw_preempted(struct java_jvm *jvm, struct frozen *frame, java_location_vec *stack)
{
	const struct java_site *site =
		java_code_find(&jvm->code, memory_u64(jvm->vm.memory, frame->sp - 8));
	struct java_blob *blob = site ? site->blob : NULL;

	if (!blob || (blob->kind != JAVA_BLOB_STUB && blob->kind != JAVA_BLOB_NATIVE_WRAPPER))
		return;

	const struct location *location = java_code_locate_blob(&jvm->code, blob);

	if (location)
		vec_push(stack, location);
	frame->sp = frame->own_sp += blob->frame_size;
}

static bool read_chunk(struct java_jvm *jvm, uint64_t chunk, java_location_vec *stack)
{
	const struct java_virtual *fields = &jvm->virtual;
	uint64_t start = chunk + fields->chunk_stack;
	uint64_t sp = memory_u32(jvm->vm.memory, chunk + fields->chunk_sp);
	uint64_t bottom = memory_u32(jvm->vm.memory, chunk + fields->chunk_bottom);
	struct frozen frame = { start + 8 * sp, start + 8 * sp, start + 8 * bottom };

	if (!stack->count && frame.sp + 16 < frame.end)
		thaw_preempted(jvm, &frame, stack);
	while (frame.sp + 16 < frame.end) {
		const struct location *location = thaw(jvm, &frame);

		if (!location || stack->count >= WALK_MOST_FRAMES)
			return false;
		vec_push(stack, location);
	}
	return true;
}

bool java_virtual_frames(struct java_jvm *jvm, uint64_t continuation, java_location_vec *stack)
{
	struct java_virtual *fields = &jvm->virtual;

	if (!fields->tail)
		fields->tail = java_heap_field(
			&jvm->vm, java_heap_class_of(&jvm->heap, continuation), "tail");

	uint64_t chunk = java_heap_follow(&jvm->heap, continuation + fields->tail);

	for (size_t count = 0; chunk; count++) {
		if (count == MOST_CHUNKS || !learn_chunks(jvm, chunk) ||
		    !read_chunk(jvm, chunk, stack))
			return false;
		chunk = java_heap_follow(&jvm->heap, chunk + fields->chunk_parent);
	}
	return stack->count;
}

/* The heap is newer than a running thread's sample: see that the barrier is still where it was. */
static bool is_barrier_in_place(struct java_jvm *jvm, struct walk *walk)
{
	uint64_t slot = walk->sp - 8, now;

	return memory_read_now(jvm->vm.memory, slot, &now, sizeof(now)) &&
	       now == java_stack_word(walk, slot);
}

bool java_virtual_cross(struct java_jvm *jvm, struct walk *walk, struct java_place *carrier)
{
	/* The barrier has taken the place of the address in this method. */
	static const struct frame entry = {
		.name = "jdk.internal.vm.Continuation.enterSpecial",
		.file = "Continuation.java",
		.kind = FRAME_JAVA,
	};
	java_location_vec frozen = { 0 };

	if (!java_caller_above(jvm, walk, walk->sp, carrier))
		return false;

	uint64_t continuation = find_continuation(jvm, walk, carrier->sp);
	bool found = continuation && java_virtual_frames(jvm, continuation, &frozen) &&
		     walk->frames.count + frozen.count <= WALK_MOST_FRAMES &&
		     is_barrier_in_place(jvm, walk);

	if (found) {
		vec_each(location, &frozen)
			walk_push(walk, *location);
		walk_push(walk, location_of(0, &entry, 1));
	}
	vec_free(&frozen);
	return found;
}
