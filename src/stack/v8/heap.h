/*
 * Reads objects on V8's heap. A value is tagged: a pointer to an object has 1 added to it, and a
 * small integer (Smi) lies in the upper half of its word. What cannot be read is 0, which is a Smi.
 */
#pragma once

#include "proc/memory.h"
#include "stack/v8/layout.h"
#include "util/vec.h"

enum {
	V8_WORD = 8,
	V8_NO_TYPE = 1 << 16,
};

struct v8_heap {
	struct memory *memory;
	struct v8_layout layout;
};

typedef VEC(uint8_t) v8_bytes;
typedef VEC(uint16_t) v8_text;

static inline bool v8_is_object(uint64_t value)
{
	return value % V8_WORD == 1 && value >> 56 == 0;
}

static inline bool v8_is_smi(uint64_t value)
{
	return !(uint32_t)value;
}

static inline int32_t v8_smi(uint64_t value)
{
	return (int32_t)(value >> 32);
}

uint64_t v8_field(const struct v8_heap *heap, uint64_t object, uint64_t offset);
/* Its instance type, or V8_NO_TYPE. */
uint32_t v8_type(const struct v8_heap *heap, uint64_t object);
/* An element of a FixedArray or its like, strong or weak; 0 beyond its end. */
uint64_t v8_element(const struct v8_heap *heap, uint64_t array, uint64_t index);
/* Replaces `bytes` with those of an array, which start at `offset` in it. None on failure. */
void v8_read_bytes(const struct v8_heap *heap, uint64_t array, uint64_t offset, v8_bytes *bytes);
void v8_read_byte_array(const struct v8_heap *heap, uint64_t array, v8_bytes *bytes);

/* 0 for what is not a string. */
uint32_t v8_string_length(const struct v8_heap *heap, uint64_t string);
/* Replaces `text` with the first `most` UTF-16 units of a string. False on failure. */
bool v8_read_text(const struct v8_heap *heap, uint64_t string, size_t most, v8_text *text);
