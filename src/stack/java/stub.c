/*
 * Finds the caller of a stub: any generated code that is no method's body. A stub records at most
 * the size of its whole frame, and a sample may fall where that is half made, or in a stub that has
 * none. java_caller_of_stub(), at the end, lists the rules in the order in which they are tried.
 */
#include "stack/java/stub.h"

#include "stack/java/caller.h"

/* C++ calls some stubs too. */
static bool accept_native(const struct java_search *search, struct java_place place)
{
	const struct mapping *mapping = maps_find(target_maps(search->walk->target), place.pc);

	return java_search_accept_if(
		search, place,
		place.sp > search->walk->sp && mapping && mapping->executable && mapping->inode &&
			walk_call_before(search->jvm->vm.memory, place.pc) != ARCH_NO_CALL);
}

/*
 * Compiled code may leave rbp as the interpreter or the call from C++ set it. To follow that link
 * would pass over every frame in between.
 */
static bool is_fp_inherited(const struct java_search *search, uint64_t fp)
{
	struct java_code *code = &search->jvm->code;
	struct walk *walk = search->walk;
	bool returns_to_java = java_code_contains(code, java_stack_word(walk, fp + 8));

	for (uint64_t slot = walk->sp; slot < fp; slot += 8) {
		struct java_place place = java_bare_caller(walk, slot);
		const struct java_site *site = java_code_find(code, place.pc);

		if (place.pc == code->call_return
			    ? !returns_to_java
			    : site && site->blob->kind == JAVA_BLOB_INTERPRETER &&
				      java_search_is_sound(search, place, 1))
			return true;
	}
	return false;
}

static bool accept_either(const struct java_search *search, struct java_place place)
{
	return java_search_guess(search, place) || accept_native(search, place);
}

/* One place where the return address can be. True if it is there. */
typedef bool stub_rule_fn(const struct java_search *search, const struct java_blob *blob);

/* The stub has called something, so its frame is whole and has the size that its blob records. */
static bool above_whole_frame(const struct java_search *search, const struct java_blob *blob)
{
	struct walk *walk = search->walk;

	if (walk->interrupted || !blob->frame_size)
		return false;

	struct java_place whole = java_caller_at(walk, walk->sp + blob->frame_size);

	/* A safepoint stub is entered from a poll, so no call comes before its return address. */
	return java_search_accept_if(search, whole,
				     blob->kind == JAVA_BLOB_SAFEPOINT
					     ? java_code_contains(&search->jvm->code, whole.pc)
					     : java_search_is_sound(search, whole, 1));
}

/* Compiled code has just called an adapter. Until that sets r13, the next rule would be misled. */
static bool on_top_in_adapter(const struct java_search *search, const struct java_blob *blob)
{
	struct walk *walk = search->walk;

	return blob->kind == JAVA_BLOB_ADAPTER && walk->interrupted &&
	       java_is_compiled(&search->jvm->code, java_stack_word(walk, walk->sp)) &&
	       java_search_guess(search, java_bare_caller(walk, walk->sp));
}

/*
 * On the way into the interpreter the caller's stack pointer is in r13, and the return address is
 * on top of the stack, or in rax while room is made for arguments and locals. While an adapter has
 * the JVM patch the call, r13 points at the return address.
 */
static bool entering_interpreter(const struct java_search *search, const struct java_blob *blob)
{
	struct walk *walk = search->walk;
	uint64_t sp = java_register(walk, JAVA_R13), fp = java_register(walk, JAVA_RBP);
	uint64_t rax = java_register(walk, JAVA_RAX);

	if (blob->kind != JAVA_BLOB_ADAPTER && blob->kind != JAVA_BLOB_INTERPRETER)
		return false;
	if (sp && sp - walk->sp < JAVA_MOST_LOCALS &&
	    (java_search_guess(search,
			       (struct java_place){ java_stack_word(walk, walk->sp), sp, fp }) ||
	     java_search_guess(search, (struct java_place){ rax, sp, fp }) ||
	     java_search_guess(search, java_bare_caller(walk, sp))))
		return true;
	return java_search_guess(search, java_bare_caller(walk, walk->sp)) ||
	       java_search_guess(search, (struct java_place){ rax, walk->sp, fp });
}

/* The stub has no frame, or none yet, or has pushed only rbp. */
static bool on_top(const struct java_search *search, UNUSED const struct java_blob *blob)
{
	struct walk *walk = search->walk;

	return walk->interrupted &&
	       accept_either(search, java_x86_holds_only_fp(search->jvm->vm.memory, walk->pc)
					     ? java_caller_at(walk, walk->sp + 16)
					     : java_bare_caller(walk, walk->sp));
}

/* A return address whose call leads straight into the blob needs no other proof. */
static bool after_call_into(const struct java_search *search, const struct java_blob *blob)
{
	struct walk *walk = search->walk;
	uint64_t fp = java_register(walk, JAVA_RBP);
	/* The entry barrier of methods keeps one word between its link and its return address. */
	uint64_t reach = fp - walk->sp < JAVA_MOST_PUSHED ? fp + 16 - walk->sp : JAVA_MOST_PUSHED;

	for (uint64_t slot = walk->sp; slot - walk->sp <= reach; slot += 8) {
		struct java_place place = java_bare_caller(walk, slot);

		if (!java_code_contains(&search->jvm->code, place.pc))
			continue;
		if (fp >= walk->sp && slot > fp)
			place.fp = java_stack_word(walk, fp);

		uint64_t target = java_x86_call_target(search->jvm->vm.memory, place.pc);

		if (java_search_accept_if(search, place,
					  target >= blob->code && target < blob->end))
			return true;
	}
	return false;
}

/* Whether rbp is near enough to be the stub's own, and was not set by a frame further out. */
static bool has_own_fp(const struct java_search *search)
{
	uint64_t fp = java_register(search->walk, JAVA_RBP);

	return fp - search->walk->sp < JAVA_MOST_PUSHED && !is_fp_inherited(search, fp);
}

/*
 * The stub has linked its frame through rbp. If it has not, an exception is passing from frame to
 * frame, with its return address in rdx.
 */
static bool by_fp_or_in_rdx(const struct java_search *search, UNUSED const struct java_blob *blob)
{
	struct walk *walk = search->walk;
	uint64_t fp = java_register(walk, JAVA_RBP);

	if (has_own_fp(search))
		return accept_either(search, java_caller_by_fp(walk, fp));
	return java_search_guess(
		search, (struct java_place){ java_register(walk, JAVA_RDX), walk->sp, fp });
}

bool java_caller_of_stub(struct java_jvm *jvm, struct walk *walk, const struct java_blob *blob,
			 struct java_place *caller)
{
	/* From the surest to the least sure. */
	static stub_rule_fn *const rules[] = {
		above_whole_frame, on_top_in_adapter, entering_interpreter, on_top,
		after_call_into,   by_fp_or_in_rdx,
	};
	struct java_search search = { jvm, walk, caller };

	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		if (rules[i](&search, blob))
			return true;
	return false;
}
