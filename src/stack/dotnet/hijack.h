/*
 * To stop a thread for the collector, the runtime may swap one of its return addresses for that of
 * a trampoline, OnHijackTripThread, whose unwind rules do not lead back. This finds the way back.
 */
#pragma once

#include "stack/dotnet/places.h"
#include "stack/dotnet/threads.h"
#include "stack/runtime.h"

struct hijack {
	uint64_t text_start, text_end; /* the runtime's own code */
	uint64_t trampoline;	       /* 0 until a walk has met it */
	uint64_t after_call;	       /* the one return address within it */
};

/* STEP_NOT_MINE unless the walk stands at the trampoline or in it. */
enum step hijack_step(struct hijack *hijack, struct place_cache *places,
		      struct clr_threads *threads, struct walk *walk);
