#include "stack/java/arm64.h"

#include <string.h>

#include "stack/java/caller.h"

enum {
	/* DWARF numbers. */
	CALLER_SP = 13, /* on the way into the interpreter */
	LINK = 30,

	/* In instructions. */
	PROLOGUE_REACH = 24,
	EPILOGUE_REACH = 8,
	LEAVE_REACH = 4,
};

static bool saves_link(uint32_t code) /* stp x29, x30, [sp, #N], with or without a `!` */
{
	return (code & 0xff407fff) == 0xa9007bfd;
}

static bool restores_link(uint32_t code) /* ldp x29, x30, from sp */
{
	return (code & 0xfe407fff) == 0xa8407bfd;
}

static bool lowers_sp(uint32_t code) /* sub sp, sp, #N */
{
	return (code & 0xff8003ff) == 0xd10003ff;
}

static bool raises_sp(uint32_t code) /* add sp, sp, #N */
{
	return (code & 0xff8003ff) == 0x910003ff;
}

static bool links_frame(uint32_t code) /* add x29, sp, #N */
{
	return (code & 0xffc003ff) == 0x910003fd;
}

static bool is_return(uint32_t code)
{
	return code == 0xd65f03c0;
}

static bool is_jump_or_call(uint32_t code) /* b, bl, br, blr or ret */
{
	return (code & 0x7c000000) == 0x14000000 || (code & 0xfe000000) == 0xd6000000;
}

/* The caller whose return address is still, or again, in the link register. */
static struct java_place linked_caller(const struct walk *walk, uint64_t sp)
{
	return (struct java_place){ java_register(walk, LINK), sp, java_register(walk, ABI_FP) };
}

/* The interpreter may move its stack pointer above its caller's, so this one need not be above. */
static bool accept_interpreted(const struct java_search *search, struct java_place place,
			       uint64_t sp)
{
	const struct java_site *site = java_code_find(&search->jvm->code, place.pc);

	if (!site || (site->blob->kind != JAVA_BLOB_INTERPRETER &&
		      place.pc != search->jvm->code.call_return))
		return false;
	place.sp = sp;
	return java_search_guess(search, place);
}

/* Before the link is saved: how much of the frame has been made. -1 if this is no prologue. */
static int64_t made_in_prologue(struct memory *memory, uint64_t pc, const struct java_blob *blob)
{
	/* The check of the receiver's class comes first, and has a jump. */
	bool is_near_entry = pc - blob->code < 4 * PROLOGUE_REACH;

	for (uint64_t at = pc; at - pc < 4 * PROLOGUE_REACH; at += 4) {
		uint32_t code = memory_u32(memory, at);

		if (saves_link(code))
			return at == pc && lowers_sp(memory_u32(memory, at - 4))
				       ? (int64_t)blob->frame_size
				       : 0;
		if (is_return(code) || restores_link(code) ||
		    (is_jump_or_call(code) && !is_near_entry))
			break;
	}
	return -1;
}

/* After the link is restored: how much of the frame is left. -1 if this is no epilogue. */
static int64_t left_in_epilogue(struct memory *memory, uint64_t pc, const struct java_blob *blob)
{
	int64_t left = 0;

	for (uint64_t at = pc; at - pc < 4 * EPILOGUE_REACH; at += 4) {
		uint32_t code = memory_u32(memory, at);

		if (is_return(code))
			return left;
		if (restores_link(code) || is_jump_or_call(code))
			break;
		if (raises_sp(code))
			left = (int64_t)blob->frame_size;
	}
	return -1;
}

bool java_arm64_caller_of_method(struct java_jvm *jvm, struct walk *walk,
				 const struct java_site *site, struct java_place *caller,
				 bool *in_body)
{
	struct java_search search = { jvm, walk, caller };
	const struct java_blob *blob = site->blob;
	struct java_place whole = java_caller_at(walk, walk->sp + blob->frame_size);
	int64_t part = -1;

	if (walk->interrupted)
		part = MAX(made_in_prologue(jvm->vm.memory, walk->pc, blob),
			   left_in_epilogue(jvm->vm.memory, walk->pc, blob));
	*in_body = part < 0;
	if (part >= 0)
		return java_search_guess(&search, linked_caller(walk, walk->sp + part));
	if (site->scope.exact && !walk->interrupted)
		return java_search_accept_if(&search, whole,
					     blob->frame_size &&
						     java_code_contains(&jvm->code, whole.pc));
	return blob->frame_size && java_search_guess(&search, whole);
}

bool java_arm64_caller_of_stub(struct java_jvm *jvm, struct walk *walk,
			       const struct java_blob *blob, struct java_place *caller)
{
	struct java_search search = { jvm, walk, caller };
	uint64_t fp = java_register(walk, ABI_FP);
	struct java_place whole = java_caller_at(walk, walk->sp + blob->frame_size);

	/* A safepoint stub is entered from a poll, so no call comes before its return address. */
	if (!walk->interrupted && blob->frame_size)
		return java_search_accept_if(&search, whole,
					     blob->kind == JAVA_BLOB_SAFEPOINT
						     ? java_code_contains(&jvm->code, whole.pc)
						     : java_search_is_sound(&search, whole, 1));
	if (!walk->interrupted)
		return false;
	if (blob->kind == JAVA_BLOB_INTERPRETER)
		return accept_interpreted(&search, linked_caller(walk, 0), walk->sp) ||
		       java_search_guess(&search,
					 linked_caller(walk, java_register(walk, CALLER_SP)));
	/* A frame on top that holds the same return address as the register is the stub's own. */
	if (fp == walk->sp && java_stack_word(walk, fp + 8) == java_register(walk, LINK))
		return java_search_guess(&search, java_caller_by_fp(walk, fp));
	return java_search_guess(&search, linked_caller(walk, walk->sp));
}

bool java_arm64_caller_of_interpreted(struct java_jvm *jvm, struct walk *walk, uint64_t fp,
				      struct java_place *caller)
{
	struct java_search search = { jvm, walk, caller };

	*caller = java_caller_by_fp(walk, fp);
	/* Only a compiled caller is found by its stack pointer. */
	if (!java_is_compiled(&jvm->code, caller->pc))
		return java_code_contains(&jvm->code, caller->pc);
	caller->sp = java_stack_word(walk, fp + JAVA_FRAME_CALLER_SP);
	return caller->sp > fp && (!walk->interrupted || java_search_guess(&search, *caller));
}

bool java_arm64_has_left_frame(struct memory *memory, uint64_t pc)
{
	for (uint64_t at = pc - 4; pc - at <= 4 * LEAVE_REACH; at -= 4) {
		uint32_t code = memory_u32(memory, at);

		if (restores_link(code))
			return true;
		if (is_jump_or_call(code))
			break;
	}
	return false;
}

size_t java_arm64_frameless_size(const uint8_t *code, size_t size)
{
	uint32_t pair[2];

	for (size_t at = 0; at + sizeof(pair) <= size; at += 4) {
		memcpy(pair, code + at, sizeof(pair));
		if (saves_link(pair[0]) && links_frame(pair[1]))
			return at + sizeof(pair);
	}
	return 0;
}
