#include "format/base64.h"

#include <stdint.h>

#include "util/alloc.h"

char *base64_encode(const void *data, size_t size)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	const unsigned char *bytes = data;
	char *text = xmalloc((size + 2) / 3 * 4 + 1), *out = text;

	for (size_t at = 0; at < size; at += 3) {
		size_t count = MIN(size - at, 3);
		uint32_t group = 0;

		for (size_t i = 0; i < count; i++)
			group |= (uint32_t)bytes[at + i] << (16 - 8 * i);
		for (size_t i = 0; i < 4; i++)
			*out++ = i <= count ? digits[group >> (18 - 6 * i) & 63] : '=';
	}
	*out = '\0';
	return text;
}
