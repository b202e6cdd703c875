/*
 * HotSpot's interpreter: which of its code runs without a frame, and what an interpreted frame
 * stands for. Methods are remembered for one round only, since a class may be unloaded.
 */
#pragma once

#include "stack/java/method.h"
#include "util/hash.h"
#include "util/vec.h"

/* Offsets from an interpreted frame's frame pointer. */
enum {
	JAVA_FRAME_CALLER_SP = -8,
	JAVA_FRAME_CALL_SP = -16,
	JAVA_FRAME_METHOD = -24,
	JAVA_FRAME_LOCALS = -56, /* from 9, on x86-64 */
};

struct java_range {
	uint64_t start, end;
};

/* Zeroed, then java_interpreter_open(). */
struct java_interpreter {
	const struct java_vm *vm;
	int bytecode_slot; /* the offset of the pointer to the present bytecode */
	VEC(struct java_range) frameless;

	struct hash methods;   /* by address */
	struct hash locations; /* by the address of the bytecode */
};

void java_interpreter_open(struct java_interpreter *interpreter, const struct java_vm *vm);
void java_interpreter_close(struct java_interpreter *interpreter);
void java_interpreter_begin(struct java_interpreter *interpreter);

/* Whether `pc` is in the entry of a method, before the frame pointer has been set. */
bool java_interpreter_is_frameless(const struct java_interpreter *interpreter, uint64_t pc);
/*
 * NULL if that is no method. `saved` is the bytecode pointer in the frame, and `live` the one in
 * the register, or 0.
 */
const struct location *java_interpreter_locate(struct java_interpreter *interpreter,
					       uint64_t method, uint64_t saved, uint64_t live);
