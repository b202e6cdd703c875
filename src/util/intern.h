/*
 * One copy of each distinct string, kept until the program ends, so that equal strings are equal
 * pointers. Any thread may call. The text is kept as given: make it safe where it is printed.
 */
#pragma once

#include <stddef.h>

/* NULL gives NULL. */
const char *intern(const char *text);
/* Stops at `most` bytes or at a NUL. */
const char *intern_n(const char *text, size_t most);
/* NULL unless it has been interned. */
const char *intern_find(const char *text);
