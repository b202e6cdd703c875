/* Takes a walk over one frame of the runtime's code. */
#pragma once

#include "stack/dotnet/places.h"
#include "stack/runtime.h"

/* A handler of an exception that the walk has passed, and whose method it has yet to reach. */
struct open_funclet {
	size_t depth; /* of the walk once it was pushed; 0 if there is none */
	uint64_t pc, sp, fp, method_start;
};

struct clr_stepper {
	struct place_cache places;
	struct open_funclet funclet;
};

enum step clr_step(struct clr_stepper *stepper, struct walk *walk);
