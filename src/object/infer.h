/* Works out an unwind rule by following a function's instructions from its start. */
#pragma once

#include "object/code.h"
#include "object/rule.h"

/* False where no path leads to the address, or the stack pointer cannot be followed along it. */
bool infer_rule(const struct code *code, uint64_t address, struct rule *rule);
