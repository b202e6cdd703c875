/*
 * What the compilers record about a compiled method (an nmethod): for each call and safepoint, the
 * chain of inlined methods that it stands in. Nothing is kept.
 */
#pragma once

#include "model/location.h"
#include "stack/java/vm.h"

struct java_scope {
	uint32_t record; /* its offset among the method's scopes; 0 for none */
	bool exact;	 /* recorded for that very address */
};

/* The first scope at or after an offset into the method's code. */
struct java_scope java_scope_find(const struct java_vm *vm, uint64_t compiled, uint64_t offset);
/* The frames of a scope, or with `record` 0 the method's alone. NULL if they cannot be read. */
const struct location *java_scope_locate(const struct java_vm *vm, uint64_t compiled,
					 uint32_t record);
