#include "format/field.h"

#include <string.h>
#include <wchar.h>

#include "util/macros.h"
#include "util/text.h"

struct glyph {
	uint32_t character;
	size_t length; /* in bytes */
	int columns;
};

static struct glyph next_glyph(const char *text)
{
	uint32_t character;
	size_t length = text_decode_utf8(text, &character);

	if (!length)
		return (struct glyph){ '?', 1, 1 };

	/* Outside a UTF-8 locale wcwidth() knows only ASCII. */
	int columns = character < 0x80 ? 1 : wcwidth((wchar_t)character);

	return (struct glyph){ character, length, columns < 0 ? 1 : columns };
}

/* Walks over what fits in `most` columns; returns their number, and in `bytes` the length. */
static int measure(const char *text, int most, size_t *bytes)
{
	int width = 0;

	for (*bytes = 0; text[*bytes];) {
		struct glyph glyph = next_glyph(text + *bytes);

		if (width + glyph.columns > most)
			break;
		width += glyph.columns;
		*bytes += glyph.length;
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

/* Chinese breaks between any two characters, but not before its punctuation. */
static bool may_start_line(struct glyph glyph)
{
	return glyph.character == ' ' ||
	       (glyph.columns == 2 && (glyph.character >> 6) != (0x3000 >> 6) &&
		glyph.character < 0xff00);
}

size_t field_wrap(const char *text, int width)
{
	size_t length = 0, last_break = 0;

	while (text[length]) {
		struct glyph glyph = next_glyph(text + length);

		if (may_start_line(glyph))
			last_break = length;
		width -= glyph.columns;
		if (width < 0 && length && glyph.columns)
			return last_break ? last_break : length;
		length += glyph.length;
	}
	return length;
}
