/* Marks for text that people read. Machine-readable output is never translated. */
#pragma once

#include <libintl.h>
#include <locale.h>

#define _(text) gettext(text)
#define N_(text) text
#define P_(one, many, count) ngettext(one, many, count)

/* Between these two the calling thread gets English, from the C library too. */
locale_t i18n_suspend(void);
void i18n_resume(locale_t suspended);
