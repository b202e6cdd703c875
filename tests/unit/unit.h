/* cmocka, the headers that it needs first, and seeded random numbers for property tests. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "util/hash.h"
#include "util/macros.h"

static inline uint64_t unit_random(uint64_t *seed)
{
	return hash_mix(0, ++*seed);
}
