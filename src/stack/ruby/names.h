/* Turns calls into the frames that Ruby's own backtrace would show. A zeroed structure is empty. */
#pragma once

#include "model/location.h"
#include "stack/ruby/calls.h"
#include "util/hash.h"

struct ruby_frame {
	const struct location *location; /* NULL for a call that backtraces leave out */
	uint64_t c_function;		 /* for a method written in C */
	bool from_c;			 /* RUBY_CALL_FROM_C */
};

typedef VEC(struct ruby_frame) ruby_frame_vec;

struct ruby_names {
	struct hash known;
	uint64_t now_ns; /* set by the caller, anew whenever memory may have changed */
	/* How often other code was found at a known place. */
	uint64_t replaced;
	/* Some address within vm_exec_core(), once any Ruby code has been named. */
	uint64_t interpreter;
};

/* Gives one frame for each call. False if one cannot be named. */
bool ruby_names_resolve(struct ruby_names *names, const struct ruby_vm *vm,
			const struct ruby_calls *calls, ruby_frame_vec *frames);
void ruby_names_free(struct ruby_names *names);
