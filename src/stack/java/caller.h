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

enum {
	/* The most that code pushes beyond its frame: all vector registers, or 255 arguments. */
	JAVA_MOST_PUSHED = 4096,
	JAVA_MOST_LOCALS = 8 * 65536 + JAVA_MOST_PUSHED,
};

/* A register of the walk's present frame; 0 where it is unknown. */
uint64_t java_register(const struct walk *walk, unsigned number);
/* A word of the stack; 0 where it cannot be read. */
uint64_t java_stack_word(struct walk *walk, uint64_t address);
/* The caller whose frame begins at `sp`, above the return address and the saved frame pointer. */
struct java_place java_caller_at(struct walk *walk, uint64_t sp);
/* The caller whose return address is in that slot, and whose frame pointer was left alone. */
struct java_place java_bare_caller(struct walk *walk, uint64_t slot);
/* The caller of a frame that is linked by its frame pointer. */
struct java_place java_caller_by_fp(struct walk *walk, uint64_t fp);
bool java_is_compiled(struct java_code *code, uint64_t pc);
/* Whether compiled frames lie between the walk's stack pointer and this interpreted frame. */
bool java_is_calling_compiled(struct java_jvm *jvm, struct walk *walk, uint64_t fp);

/* A search for the caller of the walk's present frame. The place that is accepted goes to `found`.
 */
struct java_search {
	struct java_jvm *jvm;
	struct walk *walk;
	struct java_place *found;
};

/* Whether a frame could be returned to there, and so on through `depth` compiled frames. */
bool java_search_is_sound(const struct java_search *search, struct java_place place,
			  unsigned depth);
/* Returns `condition`. */
bool java_search_accept_if(const struct java_search *search, struct java_place place,
			   bool condition);
/* Accepts a place if a dozen frames from there outward are sound. */
bool java_search_guess(const struct java_search *search, struct java_place place);

/* Each of these finds the caller of the walk's present frame, or returns false. */

/* `in_body` becomes false in a prologue or an epilogue. */
bool java_caller_of_method(struct java_jvm *jvm, struct walk *walk, const struct java_site *site,
			   struct java_place *caller, bool *in_body);
/* True only in the interpreter's last instructions of a method, after it has left the frame. */
bool java_caller_of_leaving(struct java_jvm *jvm, struct walk *walk, struct java_place *caller);
/* The nearest return address from `slot` upwards. */
bool java_caller_above(struct java_jvm *jvm, struct walk *walk, uint64_t slot,
		       struct java_place *caller);
