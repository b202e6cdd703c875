/* Marks for text that people read. Machine-readable output is never translated. */
#pragma once

#include <libintl.h>

#define _(text) gettext(text)
#define N_(text) text
#define P_(one, many, count) ngettext(one, many, count)
