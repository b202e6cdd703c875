/* Puts the scope that the user asked for into the kernel's terms, and finds its first members. */
#pragma once

#include "monitor/processes.h"

bool scope_translate(const struct scope *scope, struct abi_scope *out, struct error *err);
/* Takes in the processes that were named by PID, and their descendants. Fails if one is missing. */
bool scope_seed(const struct parts *parts, struct processes *processes, struct error *err);
