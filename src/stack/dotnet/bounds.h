/* The compiler's map from machine code back to IL, which the runtime calls boundaries. */
#pragma once

#include "stack/dotnet/code.h"

/* The IL offset that the runtime's own StackTrace gives an instruction. False if it has none. */
bool bounds_find(const struct clr *clr, const struct code *code, uint64_t address,
		 uint32_t *il_offset);
