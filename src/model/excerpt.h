/* A profile cut down to what the tree settings show, for formats that hold samples, not paths. */
#pragma once

#include "model/selection.h"

/* Headings become outermost frames, and categories are filled in. The caller frees the result. */
struct profile *excerpt_of(const struct profile *profile, const struct tree_settings *settings,
			   unsigned int style);
