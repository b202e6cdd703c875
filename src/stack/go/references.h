/* Finds a stripped program's variables through the code that uses them. */
#pragma once

#include "proc/memory.h"
#include "util/vec.h"

typedef VEC(uint64_t) address_vec;

/*
 * Appends the addresses that a function computes, loads from or stores to. Instructions are matched
 * and not decoded in sequence, so some addresses are false: check what each one points at.
 */
void go_references(struct memory *memory, uint64_t start, uint64_t end, address_vec *found);
