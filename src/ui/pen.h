/*
 * Writing on one line of the frame, in columns rather than bytes. Any text is safe here: what
 * cannot be shown becomes '?', and what does not fit ends in an ellipsis. A pen is a plain value;
 * a zeroed one has no room, so it draws nothing.
 */
#pragma once

#include <stddef.h>

#include "model/column.h"

/* A style is one colour, which any `enum tone` is, and any of the flags. */
enum style {
	STYLE_PLAIN = TONE_PLAIN,
	STYLE_DIM = TONE_DIM,
	STYLE_GOOD = TONE_GOOD,
	STYLE_WARNING = TONE_WARNING, /* too faint on white for a sentence */
	STYLE_BAD = TONE_BAD,
	STYLE_ACCENT,
	STYLE_COLOR_MASK = 7,
	STYLE_BOLD = 1 << 3,
	STYLE_UNDERLINE = 1 << 4,
	STYLE_REVERSE = 1 << 5,
	STYLE_RIGHT = 1 << 6, /* aligns a cell */
};

enum glyph {
	GLYPH_ELLIPSIS,
	GLYPH_OPEN,
	GLYPH_CLOSED,
	GLYPH_DESCENDING,
	GLYPH_ASCENDING,
	GLYPH_TIMES,
	GLYPH_FROM,
	GLYPH_TO,
	GLYPH_CALLS,
	GLYPH_DOT,
	GLYPH_FULL,
	GLYPH_EMPTY,
	GLYPH_SLIVER,
	GLYPH_HORIZONTAL,
	GLYPH_VERTICAL,
	GLYPH_TOP_LEFT,
	GLYPH_TOP_RIGHT,
	GLYPH_BOTTOM_LEFT,
	GLYPH_BOTTOM_RIGHT,
};

struct pen {
	int y, x, end;
	unsigned int base;  /* flags for all that it writes, and the colour of what is plain */
	const char *marked; /* text to make stand out wherever it occurs; or NULL */
};

/* Once the terminal is open. Returns whether there is colour. */
bool pen_setup(bool color, bool ascii);
/* One column wide. */
const char *pen_glyph(enum glyph glyph);

int pen_measure(const char *text);
/* How many of its bytes fit in `width` columns. */
size_t pen_fitting(const char *text, int width);

int pen_room(const struct pen *pen);
/* A pen for the next `width` columns, which this one passes over. */
struct pen pen_split(struct pen *pen, int width);

void pen_text(struct pen *pen, unsigned int style, const char *text);
void pen_format(struct pen *pen, unsigned int style, const char *format, ...) PRINTF_LIKE(3, 4);
/* Writes as many words as fit, and returns the rest. */
const char *pen_words(struct pen *pen, unsigned int style, const char *text);
/* A part of a line of several: after two blanks, and left out if it is NULL or empty. */
void pen_part(struct pen *pen, unsigned int style, const char *text);
void pen_repeat(struct pen *pen, unsigned int style, const char *glyph, int count);
void pen_blank(struct pen *pen, int count);
/* Blanks all its room. */
void pen_fill(struct pen pen);
/* Exactly `width` columns. */
void pen_cell(struct pen *pen, int width, unsigned int style, const char *text);
/* At the end of the line, which then ends before it. Writes nothing, and fails, unless it fits. */
bool pen_right(struct pen *pen, unsigned int style, const char *text);
