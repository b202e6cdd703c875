#include "format/field.h"

#include <string.h>
#include <wchar.h>

#include "util/macros.h"
#include "util/text.h"

/* Walks over what fits in `most` columns; returns their number, and in `bytes` the length. */
static int measure(const char *text, int most, size_t *bytes)
{
	int width = 0;

	for (*bytes = 0; text[*bytes];) {
		uint32_t character;
		size_t length = text_decode_utf8(text + *bytes, &character);
		/* Outside a UTF-8 locale wcwidth() knows only ASCII. */
		int columns = character < 0x80 ? 1 : wcwidth((wchar_t)character);

		columns = columns < 0 ? 1 : columns;
		if (width + columns > most)
			break;
		width += columns;
		*bytes += MAX(length, 1);
	}
	return width;
}

int field_width(const char *text)
{
	size_t bytes;

	return measure(text, INT_MAX, &bytes);
}

struct field field_left(const char *text, int width)
{
	struct field field;
	size_t bytes;

	text_copy(field.text, sizeof(field.text), text);
	text_make_printable(field.text);

	size_t blanks = MAX(width, 0) - measure(field.text, width, &bytes);

	blanks = MIN(blanks, sizeof(field.text) - 1 - bytes);
	memset(field.text + bytes, ' ', blanks);
	field.text[bytes + blanks] = '\0';
	return field;
}

int field_pad(const char *text, int width)
{
	return MAX(width - field_width(text), 0) + (int)strlen(text);
}
