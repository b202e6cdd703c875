/* Text fitted to so many columns of a terminal. The results are values, so can stand in a call. */
#pragma once

#include <stddef.h>

struct field {
	char text[1024];
};

/* The columns that printable UTF-8 takes. */
int field_width(const char *text);

/* Made safe to print, and cut or padded to the width. */
struct field field_left(const char *text, int width);
/* The width to give printf(), which counts bytes, for the text to fill so many columns. */
int field_pad(const char *text, int width);

/* How many bytes go on a line of `width`, breaking between words; at least one character. */
size_t field_wrap(const char *text, int width);
