/*
 * The lines that say why a profile lacks names, frames or hosts. They are saved in its file, so
 * they are kept in English and translated where they are shown. Any thread may call, and all
 * results last until the program ends.
 */
#pragma once

#include <stdarg.h>

#include "util/macros.h"

/* The line in English, interned. Mark `format` with N_(). */
const char *note_make(const char *format, ...) PRINTF_LIKE(1, 2);
const char *note_make_from(const char *format, va_list arguments) PRINTF_LIKE(1, 0);

/* In the user's language. A note that was read from a file stays in English if it has values. */
const char *note_translated(const char *note);
