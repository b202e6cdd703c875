#include "stack/java/caller.h"

enum {
	/* Dead parts of a frame hold old return addresses, so a guess must hold this far out. */
	GUESS_DEPTH = 12,
};

uint64_t java_register(const struct walk *walk, unsigned number)
{
	if (number == ABI_SP)
		return walk->sp;
	return walk->known >> number & 1 ? walk->r[number] : 0;
}

uint64_t java_stack_word(struct walk *walk, uint64_t address)
{
	uint64_t word;

	return walk_read(walk, address, &word, sizeof(word)) ? word : 0;
}

struct java_place java_caller_at(struct walk *walk, uint64_t sp)
{
	return (struct java_place){ java_stack_word(walk, sp - 8), sp,
				    java_stack_word(walk, sp - 16) };
}

struct java_place java_caller_by_fp(struct walk *walk, uint64_t fp)
{
	return java_caller_at(walk, fp + 16);
}

struct java_place java_bare_caller(struct walk *walk, uint64_t slot)
{
	return (struct java_place){ java_stack_word(walk, slot), slot + 8,
				    java_register(walk, JAVA_RBP) };
}

bool java_is_compiled(struct java_code *code, uint64_t pc)
{
	const struct java_site *site = java_code_find(code, pc);

	return site && site->blob->kind == JAVA_BLOB_COMPILED;
}

static bool is_interpreted_frame(const struct java_search *search, struct java_place place)
{
	struct java_interpreter *interpreter = &search->jvm->interpreter;

	if (java_interpreter_is_frameless(interpreter, place.pc))
		return walk_call_before(search->jvm->vm.memory, place.pc) != ARCH_NO_CALL;

	uint64_t method = java_stack_word(search->walk, place.fp + JAVA_FRAME_METHOD);
	uint64_t caller_sp = java_stack_word(search->walk, place.fp + JAVA_FRAME_CALLER_SP);
	/* On aarch64 an interpreted caller's stack pointer may lie below its callee's frame. */
	bool is_near = caller_sp - place.fp < JAVA_MOST_LOCALS ||
		       (!ARCH_IS_X86_64 && place.fp - caller_sp < JAVA_MOST_LOCALS);

	return place.fp > place.sp && is_near &&
	       java_code_contains(&search->jvm->code,
				  java_stack_word(search->walk, place.fp + 8)) &&
	       java_interpreter_locate(interpreter, method, 0, 0);
}

bool java_search_is_sound(const struct java_search *search, struct java_place place, unsigned depth)
{
	struct java_jvm *jvm = search->jvm;

	for (; depth; depth--) {
		if (place.pc == jvm->code.call_return)
			return place.fp - place.sp < JAVA_MOST_PUSHED;

		const struct java_site *site = java_code_find(&jvm->code, place.pc);

		if (!site)
			return false;
		if (site->blob->kind == JAVA_BLOB_INTERPRETER)
			return is_interpreted_frame(search, place);
		if (site->blob->kind == JAVA_BLOB_CONTINUATION)
			return true;
		if (!site->scope.exact && !java_blob_is_deopt(site->blob, place.pc) &&
		    walk_call_before(jvm->vm.memory, place.pc) == ARCH_NO_CALL)
			return false;
		if (site->blob->kind != JAVA_BLOB_COMPILED)
			return true;
		if (depth > 1)
			place = java_caller_at(search->walk, place.sp + site->blob->frame_size);
	}
	return true;
}

bool java_search_accept_if(const struct java_search *search, struct java_place place,
			   bool condition)
{
	if (condition)
		*search->found = place;
	return condition;
}

bool java_search_guess(const struct java_search *search, struct java_place place)
{
	return java_search_accept_if(search, place,
				     place.sp >= search->walk->sp &&
					     java_search_is_sound(search, place, GUESS_DEPTH));
}

bool java_caller_above(struct java_jvm *jvm, struct walk *walk, uint64_t slot,
		       struct java_place *caller)
{
	struct java_search search = { jvm, walk, caller };

	for (uint64_t pushed = 0; pushed < JAVA_MOST_PUSHED; pushed += 8) {
		struct java_place bare = java_bare_caller(walk, slot + pushed);

		if (java_code_contains(&jvm->code, bare.pc) &&
		    (java_search_guess(&search, java_caller_at(walk, bare.sp)) ||
		     java_search_guess(&search, bare)))
			return true;
	}
	return false;
}

/* A whole frame is aligned to 16 bytes, so a stack pointer that is not means that there is none. */
static bool leave_unfinished_frame(const struct java_search *search)
{
	struct walk *walk = search->walk;

	if (walk->sp % 16)
		return java_search_guess(search, java_bare_caller(walk, walk->sp));
	return walk->interrupted && java_x86_holds_only_fp(search->jvm->vm.memory, walk->pc) &&
	       java_search_guess(search, java_caller_at(walk, walk->sp + 16));
}

bool java_caller_of_method(struct java_jvm *jvm, struct walk *walk, const struct java_site *site,
			   struct java_place *caller, bool *in_body)
{
	struct java_search search = { jvm, walk, caller };
	uint64_t size = site->blob->frame_size, fp = java_register(walk, JAVA_RBP);
	struct java_place whole = java_caller_at(walk, walk->sp + size);

	*in_body = true;
	if (site->scope.exact && !walk->interrupted && walk->sp % 16 == 0)
		return java_search_accept_if(&search, whole,
					     size && java_code_contains(&jvm->code, whole.pc));
	if (leave_unfinished_frame(&search)) {
		*in_body = false;
		return true;
	}
	if (walk->interrupted && java_x86_is_saving_fp(jvm->vm.memory, walk->pc, size)) {
		*in_body = false;
		whole.fp = fp;
	}
	if (size && java_search_guess(&search, whole))
		return true;
	if (site->blob->kind == JAVA_BLOB_NATIVE_WRAPPER &&
	    fp - walk->sp < size + JAVA_MOST_PUSHED &&
	    java_search_guess(&search, java_caller_by_fp(walk, fp)))
		return true;
	/* A slow path may push registers around its call. */
	return java_caller_above(jvm, walk, walk->sp + size, caller);
}

/* A frame notes its stack pointer only during a call; from Java 21, in words from its own. */
bool java_is_calling_compiled(struct java_jvm *jvm, struct walk *walk, uint64_t fp)
{
	int64_t noted = (int64_t)java_stack_word(walk, fp + JAVA_FRAME_CALL_SP);
	uint64_t call_sp = noted < 0 ? fp + 8 * (uint64_t)noted : (uint64_t)noted;

	if (call_sp <= walk->sp || call_sp > fp)
		return false;
	for (uint64_t slot = walk->sp; slot < MIN(call_sp, walk->sp + JAVA_MOST_PUSHED); slot += 8)
		if (java_is_compiled(&jvm->code, java_stack_word(walk, slot)))
			return true;
	return java_is_compiled(&jvm->code, java_register(walk, JAVA_RDX));
}

bool java_caller_of_leaving(struct java_jvm *jvm, struct walk *walk, struct java_place *caller)
{
	struct java_search search = { jvm, walk, caller };
	struct java_x86_return how;

	if (!walk->interrupted || !java_x86_find_return(jvm->vm.memory, walk->pc, &how))
		return false;
	return java_search_guess(&search,
				 (struct java_place){
					 .pc = how.popped ? java_register(walk, how.pc_register)
							  : java_stack_word(walk, walk->sp),
					 .sp = java_register(walk, how.sp_register),
					 .fp = java_register(walk, JAVA_RBP),
				 });
}
