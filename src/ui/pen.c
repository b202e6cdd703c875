#include "ui/pen.h"

#include <curses.h>
#include <stdarg.h>
#include <string.h>
#include <wchar.h>

#include "format/field.h"
#include "util/text.h"

enum {
	MIDDLE_BLUE = 32, /* in the palette of 256 */
};

static const char *const glyphs[][2] = {
	[GLYPH_ELLIPSIS] = { "…", "~" },     [GLYPH_OPEN] = { "▾", "-" },
	[GLYPH_CLOSED] = { "▸", "+" },	     [GLYPH_DESCENDING] = { "▼", "v" },
	[GLYPH_ASCENDING] = { "▲", "^" },    [GLYPH_TIMES] = { "×", "x" },
	[GLYPH_FULL] = { "█", "#" },	     [GLYPH_EMPTY] = { "░", "." },
	[GLYPH_SLIVER] = { "▏", "|" },	     [GLYPH_HORIZONTAL] = { "─", "-" },
	[GLYPH_VERTICAL] = { "│", "|" },     [GLYPH_TOP_LEFT] = { "┌", "+" },
	[GLYPH_TOP_RIGHT] = { "┐", "+" },    [GLYPH_BOTTOM_LEFT] = { "└", "+" },
	[GLYPH_BOTTOM_RIGHT] = { "┘", "+" }, [GLYPH_FROM] = { "←", "<" },
	[GLYPH_TO] = { "→", ">" },	     [GLYPH_CALLS] = { "└", "`" },
	[GLYPH_DOT] = { "·", "." },
};

static bool use_color, use_ascii;

/* What fills one cell, or two: a character and the marks that combine with it. */
struct cluster {
	wchar_t characters[CCHARW_MAX + 1];
	int width;
	size_t length; /* in bytes */
};

bool pen_setup(bool color, bool ascii)
{
	use_ascii = ascii;
	use_color = color && has_colors() && start_color() == OK;
	if (!use_color)
		return false;

	short background = use_default_colors() == OK ? -1 : COLOR_BLACK;

	init_pair(STYLE_GOOD, COLOR_GREEN, background);
	init_pair(STYLE_WARNING, COLOR_YELLOW, background);
	init_pair(STYLE_BAD, COLOR_RED, background);
	/* Cyan is lost on white, and the first blue on black. */
	init_pair(STYLE_ACCENT, COLORS == 256 ? MIDDLE_BLUE : COLOR_MAGENTA, background);
	return true;
}

const char *pen_glyph(enum glyph glyph)
{
	return glyphs[glyph][use_ascii];
}

/* Joiners, direction marks and variation selectors, on whose width terminals disagree. */
static bool is_invisible(uint32_t character)
{
	return (character >= 0x200b && character <= 0x206f) ||
	       (character >= 0xfe00 && character <= 0xfe0f) || character == 0x61c ||
	       character == 0xfeff || character >= 0xe0000;
}

static struct cluster next_cluster(const char *text)
{
	uint32_t character;
	size_t length = text_decode_utf8(text, &character), count = 1;
	int width = length ? wcwidth(character) : -1;

	if (width < 1)
		return (struct cluster){ { '?' }, 1, MAX(length, 1) };

	struct cluster cluster = { { character }, width, length };

	while ((length = text_decode_utf8(text + cluster.length, &character)) > 1 &&
	       !wcwidth(character)) {
		if (count < CCHARW_MAX && !is_invisible(character))
			cluster.characters[count++] = character;
		cluster.length += length;
	}
	return cluster;
}

int pen_measure(const char *text)
{
	int width = 0;

	while (*text) {
		struct cluster cluster = next_cluster(text);

		width += cluster.width;
		text += cluster.length;
	}
	return width;
}

size_t pen_fitting(const char *text, int width)
{
	size_t length = 0;

	while (text[length]) {
		struct cluster cluster = next_cluster(text + length);

		if ((width -= cluster.width) < 0)
			break;
		length += cluster.length;
	}
	return length;
}

int pen_room(const struct pen *pen)
{
	return MAX(pen->end - pen->x, 0);
}

struct pen pen_split(struct pen *pen, int width)
{
	struct pen part = *pen;

	pen->x = part.end = pen->x + MIN(MAX(width, 0), pen_room(pen));
	return part;
}

static void put(struct pen *pen, unsigned int style, const struct cluster *cluster)
{
	unsigned int flags = style | pen->base, color = style & STYLE_COLOR_MASK;
	attr_t attributes = (flags & STYLE_BOLD ? A_BOLD : 0) |
			    (flags & STYLE_UNDERLINE ? A_UNDERLINE : 0) |
			    (flags & STYLE_REVERSE ? A_REVERSE : 0);
	cchar_t cell;

	/* On the selected row these two would only make patches in the bar. */
	if (!color || (pen->base & STYLE_REVERSE && (color == STYLE_DIM || color == STYLE_ACCENT)))
		color = pen->base & STYLE_COLOR_MASK;
	if (color == STYLE_DIM && !(flags & STYLE_REVERSE))
		attributes |= A_DIM;
	/* Terminals brighten what is bold, and bright yellow is lost on white. */
	if (color == STYLE_WARNING && use_color)
		attributes &= ~A_BOLD;
	if (color == STYLE_BAD && !use_color)
		attributes |= A_BOLD;
	setcchar(&cell, cluster->characters, attributes,
		 use_color && color != STYLE_DIM ? color : 0, NULL);
	mvadd_wch(pen->y, pen->x, &cell);
	pen->x += cluster->width;
}

void pen_repeat(struct pen *pen, unsigned int style, const char *glyph, int count)
{
	struct cluster cluster = next_cluster(glyph);

	for (; count > 0 && cluster.width <= pen_room(pen); count--)
		put(pen, style, &cluster);
}

void pen_blank(struct pen *pen, int count)
{
	pen_repeat(pen, STYLE_PLAIN, " ", count);
}

void pen_fill(struct pen pen)
{
	pen_blank(&pen, pen_room(&pen));
}

void pen_text(struct pen *pen, unsigned int style, const char *text)
{
	bool cut = pen_measure(text) > pen_room(pen);
	const char *mark = pen->marked && *pen->marked ? strcasestr(text, pen->marked) : NULL;
	const char *mark_end = mark ? mark + strlen(pen->marked) : NULL;

	while (*text) {
		struct cluster cluster = next_cluster(text);
		bool marked = mark && text >= mark && text < mark_end;

		if (cluster.width + cut > pen_room(pen))
			break;
		put(pen, marked ? style | STYLE_BOLD | STYLE_UNDERLINE : style, &cluster);
		text += cluster.length;
	}
	if (cut) {
		pen_repeat(pen, style, pen_glyph(GLYPH_ELLIPSIS), 1);
		pen_blank(pen, pen_room(pen));
	}
}

void pen_format(struct pen *pen, unsigned int style, const char *format, ...)
{
	char text[4096]; /* more than a line can show */
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	pen_text(pen, style, text);
}

const char *pen_words(struct pen *pen, unsigned int style, const char *text)
{
	size_t length = pen_room(pen) ? field_wrap(text, pen_room(pen)) : 0;

	pen_format(pen, style, "%.*s", (int)length, text);
	return text + length + strspn(text + length, " ");
}

void pen_part(struct pen *pen, unsigned int style, const char *text)
{
	if (!text || !*text)
		return;
	if (pen->x)
		pen_blank(pen, 2);
	pen_text(pen, style, text);
}

void pen_cell(struct pen *pen, int width, unsigned int style, const char *text)
{
	struct pen cell = pen_split(pen, width);

	if (style & STYLE_RIGHT)
		pen_blank(&cell, pen_room(&cell) - pen_measure(text));
	pen_text(&cell, style, text);
	pen_blank(&cell, pen_room(&cell));
}

bool pen_right(struct pen *pen, unsigned int style, const char *text)
{
	struct pen tail = *pen;
	int width = pen_measure(text);

	if (width + (pen->x ? 1 : 0) > pen_room(pen))
		return false;
	tail.x = pen->end - width;
	pen->end = tail.x - 1;
	pen_text(&tail, style, text);
	return true;
}
