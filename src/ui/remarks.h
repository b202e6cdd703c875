/* What a view has to say below its rows: notes, which own their text, and hints at its keys. */
#pragma once

#include "ui/action.h"
#include "util/vec.h"

struct app;
struct view;

enum note_rank {
	NOTE_MAJOR,
	NOTE_MINOR,   /* gives way to the major ones */
	NOTE_IN_HELP, /* touches too little to be worth a line on the screen */
};

/* A line about the limits of what is shown. Help repeats them, uncut. */
struct note {
	unsigned int style;
	char *text;
	enum note_rank rank;
};

typedef VEC(struct note) note_vec;

/*
 * An entry of the key bar. The last of them is the way out; the others are the most useful first.
 */
struct hint {
	enum action action;
	const char *label;
	int key; /* one of the action's */
};

typedef VEC(struct hint) hint_vec;

void notes_add(note_vec *notes, unsigned int style, const char *format, ...) PRINTF_LIKE(3, 4);
void notes_add_ranked(note_vec *notes, enum note_rank rank, const char *text);
/* Those of a screen and of its tab, by rank. */
note_vec notes_of(struct view *view);
void notes_free(note_vec *notes);

void hints_add(hint_vec *hints, enum action action, const char *label);
/* For an action of which a view gives each key its own meaning. */
void hints_add_key(hint_vec *hints, int key, const char *label);
/* Adds help, and the way out. */
void hints_finish(hint_vec *hints, const struct app *app);
