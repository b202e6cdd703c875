#include "ui/remarks.h"

#include <stdarg.h>
#include <stdio.h>

#include "ui/app.h"
#include "util/i18n.h"

void notes_add(note_vec *notes, unsigned int style, const char *format, ...)
{
	char text[2048];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);

	size_t at = notes->count;

	vec_push(notes, (struct note){ 0 });
	for (; at && notes->at[at - 1].minor; at--)
		notes->at[at] = notes->at[at - 1];
	notes->at[at] = (struct note){ .style = style, .text = xstrdup(text) };
}

void notes_add_minor(note_vec *notes, const char *text)
{
	vec_push(notes, (struct note){ STYLE_ACCENT, xstrdup(text), true });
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
	vec_push(hints, (struct hint){ action, label });
}

void hints_finish(hint_vec *hints, const struct app *app)
{
	hints_add(hints, ACTION_HELP, _("help"));
	if (app->views.count > 1)
		hints_add(hints, ACTION_BACK, _("back"));
	else
		hints_add(hints, ACTION_QUIT, _("quit"));
}
