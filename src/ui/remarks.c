#include "ui/remarks.h"

#include <stdarg.h>
#include <stdio.h>

#include "ui/app.h"
#include "util/i18n.h"

static void insert(note_vec *notes, struct note note)
{
	size_t at = notes->count;

	vec_push(notes, note);
	for (; at && notes->at[at - 1].rank > note.rank; at--)
		notes->at[at] = notes->at[at - 1];
	notes->at[at] = note;
}

void notes_add(note_vec *notes, unsigned int style, const char *format, ...)
{
	char text[2048];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	insert(notes, (struct note){ style, xstrdup(text), NOTE_MAJOR });
}

void notes_add_ranked(note_vec *notes, enum note_rank rank, const char *text)
{
	insert(notes, (struct note){ STYLE_ACCENT, xstrdup(text), rank });
}

note_vec notes_of(struct view *view)
{
	note_vec notes = { 0 };

	for (; view; view = view->inner)
		if (view->ops->notes)
			view->ops->notes(view, &notes);
	return notes;
}

void notes_free(note_vec *notes)
{
	vec_each(note, notes)
		free(note->text);
	vec_free(notes);
}

void hints_add(hint_vec *hints, enum action action, const char *label)
{
	vec_push(hints, (struct hint){ action, label, action_first_key(action) });
}

void hints_add_key(hint_vec *hints, int key, const char *label)
{
	vec_push(hints, (struct hint){ action_of_key(key).action, label, key });
}

void hints_finish(hint_vec *hints, const struct app *app)
{
	hints_add(hints, ACTION_HELP, _("help"));
	if (app->rewound_at >= app->views.count && app->table->past)
		hints_add(hints, ACTION_BACK, _("latest"));
	else if (app->views.count > 1)
		hints_add(hints, ACTION_BACK, _("back"));
	else
		hints_add(hints, ACTION_QUIT, _("quit"));
}
