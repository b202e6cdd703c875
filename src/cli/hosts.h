/* `profile --host`: runs threadtop on other hosts through the user's ssh, side by side. */
#pragma once

#include "cli/options.h"

/*
 * Returns their profiles merged, for the caller to free; or NULL if none gave one. Each host that
 * fails is counted in `failed`, and named in a note of the profile, or else on standard error.
 */
struct profile *hosts_record(const struct options *options, uint64_t duration_ns, size_t *failed,
			     struct error *err);
