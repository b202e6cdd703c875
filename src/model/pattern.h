/* Shell wildcards, as the rules on frames and thread names use them. */
#pragma once

#include <stdbool.h>

/* A list that ends with NULL. */
#define PATTERNS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* A NULL pattern fits anything; no other fits a NULL text. */
bool pattern_fits(const char *pattern, const char *text);
/* The same for any of a list. */
bool pattern_any_fits(const char *const *patterns, const char *text);
