/*
 * A bounded run of untrusted bytes, in the target or in our own memory, and a cursor over it.
 * A span owns nothing. A zeroed one is empty.
 */
#pragma once

#include "proc/memory.h"

struct span {
	struct memory *memory; /* NULL if `start` is an address of ours */
	uint64_t start, size;
};

static inline struct span span_local(const void *bytes, size_t size)
{
	return (struct span){ NULL, (uintptr_t)bytes, size };
}

/* Empty unless all of it lies within `span`. */
struct span span_part(struct span span, uint64_t offset, uint64_t size);
struct span span_from(struct span span, uint64_t offset);

bool span_read(struct span span, uint64_t offset, void *out, size_t size);
/* A little-endian number of up to 8 bytes; 0 where it cannot be read. */
uint64_t span_number(struct span span, uint64_t offset, size_t width);
/* A string that does not fit is cut. False if it cannot be read. */
bool span_string(struct span span, uint64_t offset, char *out, size_t size);

/* Once a read has failed, every later one gives 0. */
struct span_cursor {
	struct span span;
	uint64_t at;
	bool failed;
};

uint64_t span_take(struct span_cursor *cursor, size_t width);

static inline bool span_has_more(const struct span_cursor *cursor)
{
	return !cursor->failed && cursor->at < cursor->span.size;
}
