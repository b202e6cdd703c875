#include "stack/java/caller.h"

enum {
	/* The most that code pushes beyond its frame: all vector registers, or 255 arguments. */
	MOST_PUSHED = 4096,
	MOST_LOCALS = 8 * 65536 + MOST_PUSHED,
	/* Dead parts of a frame hold old return addresses, so a guess must hold this far out. */
	GUESS_DEPTH = 12,
};

struct search {
	struct java_jvm *jvm;
	struct walk *walk;
	struct java_place *found;
};

uint64_t java_register(const struct walk *walk, unsigned number)
{
	if (number == JAVA_RSP)
		return walk->sp;
	return walk->known >> number & 1 ? walk->r[number] : 0;
}

uint64_t java_stack_word(struct walk *walk, uint64_t address)
{
	uint64_t word;

	return walk_read(walk, address, &word, sizeof(word)) ? word : 0;
}

/* The caller whose frame begins at `sp`, above the return address and the saved frame pointer. */
static struct java_place caller_at(struct walk *walk, uint64_t sp)
{
	return (struct java_place){ java_stack_word(walk, sp - 8), sp,
				    java_stack_word(walk, sp - 16) };
}

struct java_place java_caller_by_fp(struct walk *walk, uint64_t fp)
{
	return caller_at(walk, fp + 16);
}

/* The caller whose return address is in that slot, and whose frame pointer was left alone. */
static struct java_place bare_caller(struct walk *walk, uint64_t slot)
{
	return (struct java_place){ java_stack_word(walk, slot), slot + 8,
				    java_register(walk, JAVA_RBP) };
}

static bool is_compiled(struct java_code *code, uint64_t pc)
{
	const struct java_site *site = java_code_find(code, pc);

	return site && site->blob->kind == JAVA_BLOB_COMPILED;
}

static bool is_interpreted_frame(const struct search *search, struct java_place place)
{
	struct java_interpreter *interpreter = &search->jvm->interpreter;

	if (java_interpreter_is_frameless(interpreter, place.pc))
		return java_x86_follows_call(search->jvm->vm.memory, place.pc);

	uint64_t method = java_stack_word(search->walk, place.fp + JAVA_FRAME_METHOD);
	uint64_t caller_sp = java_stack_word(search->walk, place.fp + JAVA_FRAME_CALLER_SP);

	return place.fp > place.sp && caller_sp - place.fp < MOST_LOCALS &&
	       java_code_contains(&search->jvm->code,
				  java_stack_word(search->walk, place.fp + 8)) &&
	       java_interpreter_locate(interpreter, method, 0, 0);
}

/* Whether a frame could be returned to there, and so on through `depth` compiled frames. */
static bool is_sound(const struct search *search, struct java_place place, unsigned depth)
{
	struct java_jvm *jvm = search->jvm;

	for (; depth; depth--) {
		if (place.pc == jvm->code.call_return)
			return place.fp - place.sp < MOST_PUSHED;

		const struct java_site *site = java_code_find(&jvm->code, place.pc);

		if (!site)
			return false;
		if (site->blob->kind == JAVA_BLOB_INTERPRETER)
			return is_interpreted_frame(search, place);
		if (site->blob->kind == JAVA_BLOB_CONTINUATION)
			return true;
		if (!site->scope.exact && !java_blob_is_deopt(site->blob, place.pc) &&
		    !java_x86_follows_call(jvm->vm.memory, place.pc))
			return false;
		if (site->blob->kind != JAVA_BLOB_COMPILED)
			return true;
		if (depth > 1)
			place = caller_at(search->walk, place.sp + site->blob->frame_size);
	}
	return true;
}

static bool accept_if(const struct search *search, struct java_place place, bool condition)
{
	if (condition)
		*search->found = place;
	return condition;
}

static bool guess(const struct search *search, struct java_place place)
{
	return accept_if(search, place,
			 place.sp >= search->walk->sp && is_sound(search, place, GUESS_DEPTH));
}

bool java_caller_above(struct java_jvm *jvm, struct walk *walk, uint64_t slot,
		       struct java_place *caller)
{
	struct search search = { jvm, walk, caller };

	for (uint64_t pushed = 0; pushed < MOST_PUSHED; pushed += 8) {
		struct java_place bare = bare_caller(walk, slot + pushed);

		if (java_code_contains(&jvm->code, bare.pc) &&
		    (guess(&search, caller_at(walk, bare.sp)) || guess(&search, bare)))
			return true;
	}
	return false;
}

/* A whole frame is aligned to 16 bytes, so a stack pointer that is not means that there is none. */
static bool leave_unfinished_frame(const struct search *search)
{
	struct walk *walk = search->walk;

	if (walk->sp % 16)
		return guess(search, bare_caller(walk, walk->sp));
	return walk->interrupted && java_x86_holds_only_fp(search->jvm->vm.memory, walk->pc) &&
	       guess(search, caller_at(walk, walk->sp + 16));
}

bool java_caller_of_method(struct java_jvm *jvm, struct walk *walk, const struct java_site *site,
			   struct java_place *caller, bool *in_body)
{
	struct search search = { jvm, walk, caller };
	uint64_t size = site->blob->frame_size, fp = java_register(walk, JAVA_RBP);
	struct java_place whole = caller_at(walk, walk->sp + size);

	*in_body = true;
	if (site->scope.exact && !walk->interrupted && walk->sp % 16 == 0)
		return accept_if(&search, whole, size && java_code_contains(&jvm->code, whole.pc));
	if (leave_unfinished_frame(&search)) {
		*in_body = false;
		return true;
	}
	if (walk->interrupted && java_x86_is_saving_fp(jvm->vm.memory, walk->pc, size)) {
		*in_body = false;
		whole.fp = fp;
	}
	if (size && guess(&search, whole))
		return true;
	if (site->blob->kind == JAVA_BLOB_NATIVE_WRAPPER && fp - walk->sp < size + MOST_PUSHED &&
	    guess(&search, java_caller_by_fp(walk, fp)))
		return true;
	/* A slow path may push registers around its call. */
	return java_caller_above(jvm, walk, walk->sp + size, caller);
}

/*
 * On the way into the interpreter the caller's stack pointer is in r13, and the return address is
 * on top of the stack, or in rax while room is made for arguments and locals. While an adapter has
 * the JVM patch the call, r13 points at the return address.
 */
static bool enter_interpreter(const struct search *search)
{
	struct walk *walk = search->walk;
	uint64_t sp = java_register(walk, JAVA_R13), fp = java_register(walk, JAVA_RBP);
	uint64_t rax = java_register(walk, JAVA_RAX);

	if (sp && sp - walk->sp < MOST_LOCALS &&
	    (guess(search, (struct java_place){ java_stack_word(walk, walk->sp), sp, fp }) ||
	     guess(search, (struct java_place){ rax, sp, fp }) ||
	     guess(search, bare_caller(walk, sp))))
		return true;
	return guess(search, bare_caller(walk, walk->sp)) ||
	       guess(search, (struct java_place){ rax, walk->sp, fp });
}

/* A return address whose call leads straight into the blob needs no other proof. */
static bool find_call_into(const struct search *search, const struct java_blob *blob)
{
	struct walk *walk = search->walk;
	uint64_t fp = java_register(walk, JAVA_RBP);
	/* The entry barrier of methods keeps one word between its link and its return address. */
	uint64_t reach = fp - walk->sp < MOST_PUSHED ? fp + 16 - walk->sp : MOST_PUSHED;

	for (uint64_t slot = walk->sp; slot - walk->sp <= reach; slot += 8) {
		struct java_place place = bare_caller(walk, slot);

		if (!java_code_contains(&search->jvm->code, place.pc))
			continue;
		if (fp >= walk->sp && slot > fp)
			place.fp = java_stack_word(walk, fp);

		uint64_t target = java_x86_call_target(search->jvm->vm.memory, place.pc);

		if (accept_if(search, place, target >= blob->code && target < blob->end))
			return true;
	}
	return false;
}

/* C++ calls some stubs too. */
static bool accept_native(const struct search *search, struct java_place place)
{
	const struct mapping *mapping = maps_find(target_maps(search->walk->target), place.pc);

	return accept_if(search, place,
			 place.sp > search->walk->sp && mapping && mapping->executable &&
				 mapping->inode &&
				 java_x86_follows_call(search->jvm->vm.memory, place.pc));
}

/*
 * Compiled code may leave rbp as the interpreter or the call from C++ set it. To follow that link
 * would pass over every frame in between.
 */
static bool is_fp_inherited(const struct search *search, uint64_t fp)
{
	struct java_code *code = &search->jvm->code;
	struct walk *walk = search->walk;
	bool returns_to_java = java_code_contains(code, java_stack_word(walk, fp + 8));

	for (uint64_t slot = walk->sp; slot < fp; slot += 8) {
		struct java_place place = bare_caller(walk, slot);
		const struct java_site *site = java_code_find(code, place.pc);

		if (place.pc == code->call_return
			    ? !returns_to_java
			    : site && site->blob->kind == JAVA_BLOB_INTERPRETER &&
				      is_sound(search, place, 1))
			return true;
	}
	return false;
}

static bool accept_either(const struct search *search, struct java_place place)
{
	return guess(search, place) || accept_native(search, place);
}

static bool leave_frameless_stub(const struct search *search)
{
	struct walk *walk = search->walk;

	return accept_either(search, java_x86_holds_only_fp(search->jvm->vm.memory, walk->pc)
					     ? caller_at(walk, walk->sp + 16)
					     : bare_caller(walk, walk->sp));
}

bool java_caller_of_stub(struct java_jvm *jvm, struct walk *walk, const struct java_blob *blob,
			 struct java_place *caller)
{
	struct search search = { jvm, walk, caller };
	uint64_t fp = java_register(walk, JAVA_RBP);
	struct java_place whole = caller_at(walk, walk->sp + blob->frame_size);

	if (!walk->interrupted && blob->frame_size &&
	    accept_if(&search, whole,
		      blob->kind == JAVA_BLOB_SAFEPOINT ? java_code_contains(&jvm->code, whole.pc)
							: is_sound(&search, whole, 1)))
		return true;
	/* Until an adapter sets r13, it holds what compiled code has left there. */
	if (blob->kind == JAVA_BLOB_ADAPTER && walk->interrupted &&
	    is_compiled(&jvm->code, java_stack_word(walk, walk->sp)) &&
	    guess(&search, bare_caller(walk, walk->sp)))
		return true;
	if ((blob->kind == JAVA_BLOB_ADAPTER || blob->kind == JAVA_BLOB_INTERPRETER) &&
	    enter_interpreter(&search))
		return true;
	if ((walk->interrupted && leave_frameless_stub(&search)) || find_call_into(&search, blob))
		return true;
	if (fp - walk->sp < MOST_PUSHED && !is_fp_inherited(&search, fp))
		return accept_either(&search, java_caller_by_fp(walk, fp));
	/* An exception passes from frame to frame with its return address in rdx. */
	return guess(&search, (struct java_place){ java_register(walk, JAVA_RDX), walk->sp, fp });
}

/* A frame notes its stack pointer only during a call; from Java 21, in words from its own. */
bool java_is_calling_compiled(struct java_jvm *jvm, struct walk *walk, uint64_t fp)
{
	int64_t noted = (int64_t)java_stack_word(walk, fp + JAVA_FRAME_CALL_SP);
	uint64_t call_sp = noted < 0 ? fp + 8 * (uint64_t)noted : (uint64_t)noted;

	if (call_sp <= walk->sp || call_sp > fp)
		return false;
	for (uint64_t slot = walk->sp; slot < MIN(call_sp, walk->sp + MOST_PUSHED); slot += 8)
		if (is_compiled(&jvm->code, java_stack_word(walk, slot)))
			return true;
	return is_compiled(&jvm->code, java_register(walk, JAVA_RDX));
}

bool java_caller_of_leaving(struct java_jvm *jvm, struct walk *walk, struct java_place *caller)
{
	struct search search = { jvm, walk, caller };
	struct java_x86_return how;

	if (!walk->interrupted || !java_x86_find_return(jvm->vm.memory, walk->pc, &how))
		return false;
	return guess(&search, (struct java_place){
				      .pc = how.popped ? java_register(walk, how.pc_register)
						       : java_stack_word(walk, walk->sp),
				      .sp = java_register(walk, how.sp_register),
				      .fp = java_register(walk, JAVA_RBP),
			      });
}
