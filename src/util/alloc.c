#include "util/alloc.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/error.h"
#include "util/i18n.h"

enum {
	ARENA_FIRST_BLOCK = 1024,
	ARENA_LARGEST_BLOCK = 1024 * 1024,
};

struct arena_block {
	struct arena_block *older;
	uint64_t data[];
};

static void *checked(void *memory)
{
	if (!memory)
		error_die(_("out of memory; watch fewer processes with -p, or free some memory"));
	return memory;
}

void *xmalloc(size_t size)
{
	return checked(malloc(size ? size : 1));
}

void *xcalloc(size_t count, size_t size)
{
	return checked(calloc(count ? count : 1, size ? size : 1));
}

void *xreallocarray(void *old, size_t count, size_t size)
{
	return checked(reallocarray(old, count ? count : 1, size ? size : 1));
}

void *xmemdup(const void *data, size_t size)
{
	return memcpy(xmalloc(size), data, size);
}

char *xstrdup(const char *text)
{
	return checked(strdup(text));
}

char *xstrndup(const char *text, size_t most)
{
	return checked(strndup(text, most));
}

char *xasprintf(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		text = NULL;
	va_end(args);
	return checked(text);
}

void *arena_alloc(struct arena *arena, size_t size)
{
	size = roundup(size, sizeof(uint64_t));
	if (!arena->newest || size > arena->size - arena->used) {
		size_t grown = MIN(MAX(2 * arena->size, ARENA_FIRST_BLOCK), ARENA_LARGEST_BLOCK);
		struct arena_block *block;

		arena->size = MAX(size, grown);
		arena->used = 0;
		block = xcalloc(1, sizeof(*block) + arena->size);
		block->older = arena->newest;
		arena->newest = block;
	}
	arena->used += size;
	return (char *)arena->newest->data + arena->used - size;
}

char *arena_strdup(struct arena *arena, const char *text)
{
	size_t size = strlen(text) + 1;

	return memcpy(arena_alloc(arena, size), text, size);
}

void arena_free(struct arena *arena)
{
	while (arena->newest) {
		struct arena_block *block = arena->newest;

		arena->newest = block->older;
		free(block);
	}
	*arena = (struct arena){ 0 };
}
