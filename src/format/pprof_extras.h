/* How runs and findings are spelt within pprof, both ways. See threadtop-profile(5). */
#pragma once

#include "model/profile.h"

typedef VEC(uint64_t) number_vec;

/* Refills `numbers`. */
void pprof_encode_runs(const run_vec *runs, number_vec *numbers);
/* Refills `runs`. False if they are malformed, or would add up to more than `most` samples. */
bool pprof_decode_runs(const uint64_t *numbers, size_t count, uint64_t most, run_vec *runs);

/* The value of a comment, in English and safe for a terminal. The caller frees it. */
char *pprof_encode_finding(const struct profile_finding *entry);
/* Adds it to the profile, unless it is malformed or of a kind that this release does not know. */
void pprof_decode_finding(const char *text, struct profile *profile);
