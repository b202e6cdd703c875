/* Works out an unwind rule by following a function's instructions from its start. */
#pragma once

#include "object/code.h"
#include "object/layout.h"
#include "object/rule.h"

/* False where no path leads to the address, or the stack pointer cannot be followed along it. */
bool infer_rule(const struct code *code, uint64_t address, struct rule *rule);
/*
 * How far the frame pointer is above the stack pointer, at an address in a function of the file.
 * -1 where the function sets none, or its frame has no fixed size.
 */
int64_t infer_fp_offset(const struct layout *layout, int fd, const struct span *function,
			uint64_t address);
