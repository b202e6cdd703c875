/*
 * Allocation that never returns NULL; release with free(). A size that comes from a target or a
 * file must be bounded before it gets here, since running out ends the program.
 */
#pragma once

#include <stddef.h>

#include "util/macros.h"

#define NEVER_NULL __attribute__((returns_nonnull))

void *xmalloc(size_t size) NEVER_NULL;
void *xcalloc(size_t count, size_t size) NEVER_NULL;
void *xreallocarray(void *old, size_t count, size_t size) NEVER_NULL;
void *xmemdup(const void *data, size_t size) NEVER_NULL;
char *xstrdup(const char *text) NEVER_NULL;
char *xstrndup(const char *text, size_t most) NEVER_NULL;
char *xasprintf(const char *format, ...) PRINTF_LIKE(1, 2) NEVER_NULL;

/* Many small blocks with one lifetime. A zeroed struct is an empty arena. */
struct arena {
	struct arena_block *newest;
	size_t used, size;
};

/* Zeroed, and aligned to 8 bytes. */
void *arena_alloc(struct arena *arena, size_t size) NEVER_NULL;
char *arena_strdup(struct arena *arena, const char *text) NEVER_NULL;
void arena_free(struct arena *arena);
