/*
 * The calls on one thread's Ruby stack, not yet named. The caller owns the list, and may reuse it.
 */
#pragma once

#include "stack/ruby/vm.h"
#include "util/vec.h"

struct ruby_calls {
	VEC(struct ruby_call) list; /* innermost first */
	bool cut;
};

/* From an execution context that is standing still. False if it makes no sense. */
bool ruby_calls_read(struct ruby_calls *calls, const struct ruby_vm *vm, uint64_t ec, size_t most);
/* From what bpf/ruby.bpf.h copied. False if that is nothing. */
bool ruby_calls_unpack(struct ruby_calls *calls, const void *copy, size_t size, bool *holds_gvl);
