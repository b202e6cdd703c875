/*
 * The frame that all screens share: from the top a header, headings and rows; from the bottom the
 * keys, a summary and notes. On a short terminal the rows keep their room, and the rest gives way.
 */
#pragma once

#include "ui/pen.h"

struct app;

/* The lines that are still free. */
struct layout {
	int x, width;
	int top, bottom;
	int kept; /* how many of them only rows may take */
};

int layout_spare_lines(const struct layout *layout);
/* The next line of a header. It has no room where the terminal has none to spare. */
struct pen layout_line(struct layout *layout);

/* Writes on a line of a header, and goes on to the next if it must and there is room. */
void layout_sentence(struct layout *layout, struct pen pen, unsigned int style, const char *text);

/* Draws the frame and sends it. */
void layout_paint(struct app *app);
