/*
 * How to get from managed x86-64 code to its caller. Even on Linux the runtime describes its
 * prologues with the unwind codes of Windows; epilogues have to be told by their instructions.
 */
#pragma once

#include "stack/dotnet/code.h"

struct unwind_rule {
	/* The return address lies this far above rsp, or above rbp. */
	int64_t return_offset;
	bool from_fp;
	/* How far below the return address the caller's rbp lies; 0 if it is still in rbp. */
	int64_t fp_depth;
};

/* With `interrupted`, `pc` may be any instruction; otherwise it follows a call. */
bool unwind_rule_at(const struct clr *clr, const struct code *code, uint64_t pc, bool interrupted,
		    struct unwind_rule *rule);
