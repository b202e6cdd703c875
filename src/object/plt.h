/* The stubs through which a file calls functions of other files. They have no symbols. */
#pragma once

#include "object/image.h"

/* `name` is the callee's, or "" where only the loader knows it; it is lent for the call. */
typedef void plt_visit_fn(void *context, uint64_t start, uint64_t size, const char *name);

void plt_each(Elf *elf, plt_visit_fn *visit, void *context);
