/* What a view has to say below its rows: notes, which own their text, and hints at its keys. */
#pragma once

#include "ui/action.h"
#include "util/vec.h"

struct app;
struct view;

/* A line about the limits of what is shown. Help repeats them, uncut. */
struct note {
	unsigned int style;
	char *text;
	bool minor; /* gives way to the others */
};

typedef VEC(struct note) note_vec;

/*
 * An entry of the key bar. The last of them is the way out; the others are the most useful first.
 */
struct hint {
	enum action action;
	const char *label;
};

typedef VEC(struct hint) hint_vec;

void notes_add(note_vec *notes, unsigned int style, const char *format, ...) PRINTF_LIKE(3, 4);
void notes_add_minor(note_vec *notes, const char *text);
/* Those of a screen and of its tab, the minor ones last. */
note_vec notes_of(struct view *view);
void notes_free(note_vec *notes);

void hints_add(hint_vec *hints, enum action action, const char *label);
/* Adds help, and the way out. */
void hints_finish(hint_vec *hints, const struct app *app);
