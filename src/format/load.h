/* Reads profiles: pprof or folded stacks, compressed or not, ours or another tool's. */
#pragma once

#include "model/profile.h"
#include "util/error.h"

/* Merges the files ("-" is standard input) into a profile that the caller frees, or gives NULL. */
struct profile *load_profiles(const char *const *paths, size_t count, struct error *err);
