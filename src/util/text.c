#include "util/text.h"

#include <string.h>

static bool is_character(uint32_t value)
{
	return value <= 0x10ffff && (value < 0xd800 || value > 0xdfff);
}

size_t text_decode_utf8(const char *text, uint32_t *character)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;

	*character = bytes[0];
	if (bytes[0] < 0x80)
		return 1;
	if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
		return 0;

	size_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
	uint32_t value = bytes[0] & (0x7f >> length);

	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		value = value << 6 | (bytes[i] & 0x3f);
	}
	*character = value;
	return value >= smallest[length] && is_character(value) ? length : 0;
}

size_t text_encode_utf8(uint32_t character, char out[4])
{
	if (!is_character(character))
		character = 0xfffd;
	if (character < 0x80) {
		out[0] = (char)character;
		return 1;
	}

	size_t length = character < 0x800 ? 2 : character < 0x10000 ? 3 : 4;

	for (size_t i = length - 1; i > 0; i--, character >>= 6)
		out[i] = (char)(0x80 | (character & 0x3f));
	out[0] = (char)((0xff00 >> length) | character);
	return length;
}

void text_from_utf16(const uint16_t *units, size_t count, char *out)
{
	for (size_t i = 0; i < count; i++) {
		uint32_t character = units[i];

		if ((character & 0xfc00) == 0xd800 && i + 1 < count &&
		    (units[i + 1] & 0xfc00) == 0xdc00)
			character = 0x10000 + ((character & 0x3ff) << 10 | (units[++i] & 0x3ff));
		out += text_encode_utf8(character, out);
	}
	*out = '\0';
}

bool text_is_control(uint32_t c)
{
	return c < 0x20 || (c >= 0x7f && c < 0xa0) || (c >= 0x2028 && c <= 0x202e) ||
	       (c >= 0x2066 && c <= 0x2069);
}

static void replace_unfit(char *text, bool controls_too)
{
	char *out = text;

	while (*text) {
		uint32_t character;
		size_t length = text_decode_utf8(text, &character);

		if (!length || (controls_too && text_is_control(character))) {
			text += length ? length : 1;
			*out++ = '?';
			continue;
		}
		while (length--)
			*out++ = *text++;
	}
	*out = '\0';
}

void text_make_utf8(char *text)
{
	replace_unfit(text, false);
}

void text_make_printable(char *text)
{
	replace_unfit(text, true);
}

void text_copy(char *out, size_t size, const char *text)
{
	size_t length = strnlen(text, size - 1);

	memcpy(out, text, length);
	out[length] = '\0';
}

bool text_starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

bool text_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), tail = strlen(suffix);

	return length >= tail && !strcmp(text + length - tail, suffix);
}

const char *text_basename(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

void text_fold_digits(char *text)
{
	char *out = text;

	while (*text) {
		size_t digits = strspn(text, "0123456789");

		*out++ = digits ? '#' : *text;
		text += digits ? digits : 1;
	}
	*out = '\0';
}
