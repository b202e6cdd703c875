/* Functions' names in little room. The end of a name says the most, so its beginning gives way. */
#pragma once

#include "ui/words.h"

/*
 * At most `width` columns. As far as needed, it drops the arguments of templates, cuts packages and
 * namespaces to their initials, drops those, and then the start of what is left.
 */
struct words names_shorten(const char *name, int width);

/* "Ledger.pay:31" for a narrow column, with no package even where that would fit. */
struct words names_brief(const struct frame *frame, int width);

/* Any text, with its start cut off where it is wider than `width`. */
struct words names_keep_end(const char *name, int width);
/* For the names of threads, which begin with their pool's and end with their own number. */
struct words names_cut_middle(const char *name, int width);
