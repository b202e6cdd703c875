/* Text fitted to so many columns of a terminal. The results are values, so can stand in a call. */
#pragma once

struct field {
	char text[1024];
};

/* The columns that printable UTF-8 takes. */
int field_width(const char *text);

/* Made safe to print, and cut or padded to the width. */
struct field field_left(const char *text, int width);
struct field field_right(const char *text, int width);
