/* A profile cut down to what the tree settings show, for formats that hold samples, not paths. */
#pragma once

#include "model/selection.h"

/*
 * Headings become outermost frames, categories and activities are filled in, and time starts with
 * the settings' period. The caller frees the result.
 */
struct profile *excerpt_of(const struct profile *profile, const struct tree_settings *settings,
			   unsigned int style);
/* All that a profile has within the settings' period, and no other setting applied; likewise. */
struct profile *excerpt_of_period(const struct profile *profile,
				  const struct tree_settings *settings);
