/*
 * Finds the caller of a frame of HotSpot's generated code, on aarch64. Whole frames are as on
 * x86-64, but a call leaves its return address in a register, so half-made ones differ. Where no
 * rule is sure of the caller, the stack is cut.
 */
#pragma once

#include "stack/java/jvm.h"
#include "stack/walk.h"

/* Each of these finds the caller of the walk's present frame, or returns false. */

/* `in_body` becomes false in a prologue or an epilogue. */
bool java_arm64_caller_of_method(struct java_jvm *jvm, struct walk *walk,
				 const struct java_site *site, struct java_place *caller,
				 bool *in_body);
/* Also for the interpreter, where it has no frame. */
bool java_arm64_caller_of_stub(struct java_jvm *jvm, struct walk *walk,
			       const struct java_blob *blob, struct java_place *caller);
/* For the interpreted frame at `fp`. */
bool java_arm64_caller_of_interpreted(struct java_jvm *jvm, struct walk *walk, uint64_t fp,
				      struct java_place *caller);

/* Whether the interpreter has just left a frame, so that the frame pointer is the caller's. */
bool java_arm64_has_left_frame(struct memory *memory, uint64_t pc);
/* How many bytes of a method's entry in the interpreter run before its frame is linked. */
size_t java_arm64_frameless_size(const uint8_t *code, size_t size);
