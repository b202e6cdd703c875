/* `dump --host`: the dumps of several hosts, under all their findings. */
#pragma once

#include "cli/options.h"

/* Returns the exit status. A host that fails is named, and the others are still printed. */
int fleet_dump(const struct options *options, struct error *err);
