/*
 * Finds the caller of a frame of HotSpot's generated code, on x86-64.
 *
 * HotSpot describes its frames only at calls and safepoints, and a sample may fall on any
 * instruction. So each kind of code has a short list of places where its return address can be,
 * and the first is taken whose frames are as HotSpot would have laid them out.
 */
#pragma once

#include "stack/java/jvm.h"
#include "stack/java/x86.h"
#include "stack/walk.h"

/* A register of the walk's present frame; 0 where it is unknown. */
uint64_t java_register(const struct walk *walk, unsigned number);
/* A word of the stack; 0 where it cannot be read. */
uint64_t java_stack_word(struct walk *walk, uint64_t address);
/* The caller of a frame that is linked by its frame pointer. */
struct java_place java_caller_by_fp(struct walk *walk, uint64_t fp);
/* Whether compiled frames lie between the walk's stack pointer and this interpreted frame. */
bool java_is_calling_compiled(struct java_jvm *jvm, struct walk *walk, uint64_t fp);

/* Each of these finds the caller of the walk's present frame, or returns false. */

/* `in_body` becomes false in a prologue or an epilogue. */
bool java_caller_of_method(struct java_jvm *jvm, struct walk *walk, const struct java_site *site,
			   struct java_place *caller, bool *in_body);
/* Also for the interpreter, where it has no frame. */
bool java_caller_of_stub(struct java_jvm *jvm, struct walk *walk, const struct java_blob *blob,
			 struct java_place *caller);
/* True only in the interpreter's last instructions of a method, after it has left the frame. */
bool java_caller_of_leaving(struct java_jvm *jvm, struct walk *walk, struct java_place *caller);
/* The nearest return address from `slot` upwards. */
bool java_caller_above(struct java_jvm *jvm, struct walk *walk, uint64_t slot,
		       struct java_place *caller);
