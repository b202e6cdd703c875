/* Turns calls into the frames that Ruby's own backtrace would show. A zeroed structure is empty. */
#pragma once

#include "stack/interp.h"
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
	struct interp_rounds rounds;
	uint64_t now_ns; /* set by the caller in each round */
	/* Some address within vm_exec_core(), once any Ruby code has been named. */
	uint64_t interpreter;
};

/*
 * Ruby 2 publishes a control frame before it fills it in. True if the innermost call of a running
 * thread has parts of an earlier one: it has ended already, or its code is not its method's.
 */
bool ruby_call_is_left_over(const struct ruby_vm *vm, struct ruby_call call);

/* Gives one frame for each call. False if one cannot be named. */
bool ruby_names_resolve(struct ruby_names *names, const struct ruby_vm *vm,
			const struct ruby_calls *calls, ruby_frame_vec *frames);
void ruby_names_free(struct ruby_names *names);
