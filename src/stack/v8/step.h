/*
 * Steps over one frame of V8's code. All its frames are chained by the frame pointer, and under
 * that lies either a small number, for a stub, or a context and a function.
 */
#pragma once

#include "stack/runtime.h"
#include "stack/v8/places.h"

struct v8_stepper {
	struct v8_heap heap;
	struct v8_code_index codes;
	struct v8_places places;
};

/* For an address among the builtins, the code that V8 ships with; the interpreter is there too. */
enum step v8_step_builtin(struct v8_stepper *stepper, struct walk *walk);
/* For an address outside every file. Regular expressions and WebAssembly are STEP_NOT_MINE. */
enum step v8_step_compiled(struct v8_stepper *stepper, struct walk *walk);
