#include "stack/dotnet/span.h"

#include <string.h>

static bool holds(struct span span, uint64_t offset, uint64_t size)
{
	return offset < span.size && size <= span.size - offset;
}

struct span span_part(struct span span, uint64_t offset, uint64_t size)
{
	if (!holds(span, offset, size))
		return (struct span){ 0 };
	return (struct span){ span.memory, span.start + offset, size };
}

struct span span_from(struct span span, uint64_t offset)
{
	return span_part(span, offset, span.size - offset);
}

bool span_read(struct span span, uint64_t offset, void *out, size_t size)
{
	if (!holds(span, offset, size))
		return false;
	if (span.memory)
		return memory_read(span.memory, span.start + offset, out, size);
	memcpy(out, (const void *)(span.start + offset), size);
	return true;
}

uint64_t span_number(struct span span, uint64_t offset, size_t width)
{
	uint64_t number = 0;

	return span_read(span, offset, &number, width) ? number : 0;
}

bool span_string(struct span span, uint64_t offset, char *out, size_t size)
{
	struct span_cursor cursor = { span, offset, false };
	size_t length = 0;

	while (length + 1 < size && (out[length] = (char)span_take(&cursor, 1)))
		length++;
	out[length] = '\0';
	return !cursor.failed;
}

uint64_t span_take(struct span_cursor *cursor, size_t width)
{
	uint64_t number = 0;

	if (cursor->failed || !span_read(cursor->span, cursor->at, &number, width)) {
		cursor->failed = true;
		return 0;
	}
	cursor->at += width;
	return number;
}
