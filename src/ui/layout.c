#include "ui/layout.h"

#include <string.h>

#include "format/field.h"
#include "ui/app.h"
#include "ui/grid.h"
#include "ui/keybar.h"
#include "ui/terminal.h"
#include "util/i18n.h"

enum {
	ROWS_KEPT = 3,
	ROOMY_LINES = 8, /* to spare, for a sentence of the header to get a second one */
	NOTE_LINES_MOST = 4,
	MINOR_NOTE_LINES_MOST = 2,
	MESSAGE_LINES_MOST = 4,
};

static struct pen line_at(const struct layout *layout, int y)
{
	return (struct pen){ .y = y, .x = layout->x, .end = layout->x + layout->width };
}

int layout_spare_lines(const struct layout *layout)
{
	return MAX(layout->bottom - layout->top - layout->kept, 0);
}

struct pen layout_line(struct layout *layout)
{
	return layout_spare_lines(layout) ? line_at(layout, layout->top++) : (struct pen){ 0 };
}

void layout_sentence(struct layout *layout, struct pen pen, unsigned int style, const char *text)
{
	int x = pen.x;

	if (layout_spare_lines(layout) >= ROOMY_LINES && pen_measure(text) > pen_room(&pen)) {
		text = pen_words(&pen, style, text);
		pen = layout_line(layout);
		pen.x = x;
	}
	pen_text(&pen, style, text);
}

static struct pen bottom_line(struct layout *layout)
{
	return layout_spare_lines(layout) ? line_at(layout, --layout->bottom) : (struct pen){ 0 };
}

static const char *next_line(const char *text, int width)
{
	text += field_wrap(text, width);
	return text + strspn(text, " ");
}

static int count_lines(const char *text, int width)
{
	int count = 0;

	for (; *text; text = next_line(text, width))
		count++;
	return count;
}

/* The last line takes all that is left, and so ends in an ellipsis if that is too much. */
static void draw_wrapped(const struct layout *layout, int y, int lines, const struct note *note)
{
	const char *text = note->text;

	for (int i = 0; i < lines; i++) {
		struct pen pen = line_at(layout, y + i);

		pen_fill(pen);
		if (i + 1 < lines)
			text = pen_words(&pen, note->style, text);
		else
			pen_text(&pen, note->style, text);
	}
}

/* Each note gets a line before any gets a second, and the minor ones share theirs. */
static void draw_notes(struct view *screen, struct layout *layout)
{
	note_vec notes = notes_of(screen);
	int major = 0, minor = 0, count = 0;

	vec_each(note, &notes) {
		if (note->rank == NOTE_IN_HELP)
			break;
		*(note->rank ? &minor : &major) += count_lines(note->text, layout->width);
		count++;
	}

	int wanted = major + minor;
	int room = MIN(major + MIN(minor, MINOR_NOTE_LINES_MOST),
		       MIN(NOTE_LINES_MOST, layout_spare_lines(layout) / 3));
	int shown = MIN(count, room), extra = room - shown;

	layout->bottom -= room;
	for (int i = 0, y = layout->bottom; i < shown; i++) {
		int more = MIN(MAX(count_lines(notes.at[i].text, layout->width) - 1, 0), extra);

		draw_wrapped(layout, y, 1 + more, &notes.at[i]);
		y += 1 + more;
		extra -= more;
	}
	if (shown && wanted > room) {
		struct pen last = line_at(layout, layout->bottom + room - 1);

		pen_right(&last, STYLE_REVERSE, _(" more: ? "));
	}
	notes_free(&notes);
}

static bool has_cursor(const struct view *view)
{
	return !view->ops->no_cursor && view == view_active(app_top(view->app));
}

static size_t hovered_row(const struct view *view)
{
	const struct app *app = view->app;

	if (!app->pointer.hovering || !has_cursor(view) || view->canvas)
		return VIEW_NO_ITEM;
	return view_row_at(view, app->pointer.x, app->pointer.y);
}

static void draw_emptiness(struct view *view, const struct layout *layout)
{
	const char *text = view->ops->when_empty ? view->ops->when_empty(view) : NULL;
	struct layout inset = { .x = layout->x + 2, .width = layout->width - 4 };

	if (*view->filter && view->items > (view->outline ? 1 : 0))
		text = _("Nothing matches the filter.");
	if (text && inset.width > 0)
		draw_wrapped(&inset, layout->top + (view->height > 2),
			     MIN(count_lines(text, inset.width), MAX(view->height - 2, 1)),
			     &(struct note){ .text = (char *)text });
}

static void draw_rows(struct view *view, const struct layout *layout)
{
	view->x = layout->x;
	view->y = layout->top;
	view->height = layout->bottom - layout->top;
	view_scroll(view);
	if (!view->rows.count && view->height > 0)
		draw_emptiness(view, layout);
	if (view->canvas && view->rows.count) {
		view->ops->draw_canvas(view);
		return;
	}

	size_t hovered = hovered_row(view);

	for (int i = 0; i < view->height && view->top + i < view->rows.count; i++) {
		size_t row = view->top + i;
		struct pen pen = line_at(layout, view->y + i);

		pen.marked = *view->app->search.text ? view->app->search.text : view->filter;
		if (row == view->cursor && has_cursor(view))
			pen.base = STYLE_REVERSE;
		else if (row == hovered)
			pen.base = STYLE_UNDERLINE;
		if (pen.base)
			pen_fill(pen);
		view->ops->draw_row(view, view->rows.at[row], &pen);
	}
}

/* On a terminal too short for both, it takes the place of the rows. */
static void draw_message(const struct app *app, struct layout *layout)
{
	if (!app->message.text)
		return;

	int wanted = count_lines(app->message.text, layout->width);
	int lines = MIN(wanted, MIN(MESSAGE_LINES_MOST, layout->bottom - layout->top));

	layout->bottom -= lines;
	draw_wrapped(layout, layout->bottom, lines, &app->message);
}

static void prepare(struct view *view, int width)
{
	view->stale |= view->width != width;
	view->width = width;
	view_refresh(view);
}

static void draw_screen(struct view *screen, struct layout *layout)
{
	struct view *view = view_active(screen);
	struct pen headings = { 0 }, summary[VIEW_SUMMARY_MOST] = { 0 };

	prepare(view, layout->width);
	layout->kept += view->grid != NULL;
	for (struct view *part = screen; part; part = part->inner)
		if (part->ops->draw_header)
			part->ops->draw_header(part, layout);
	if (view->grid) {
		layout->kept--;
		headings = layout_line(layout);
		grid_draw_headings(view, &headings);
	}
	for (int i = view->ops->summary_lines; i--;)
		summary[i] = bottom_line(layout);
	draw_message(view->app, layout);
	draw_notes(screen, layout);
	draw_rows(view, layout);
	if (view->ops->draw_caption)
		view->ops->draw_caption(view, &headings);

	size_t row = hovered_row(view) != VIEW_NO_ITEM ? hovered_row(view) : view->cursor;

	if (view->ops->draw_summary && view->rows.count)
		view->ops->draw_summary(view, view->rows.at[row], summary);
}

static void draw_box_line(struct pen pen, enum glyph left, const char *fill, enum glyph right)
{
	pen_text(&pen, STYLE_PLAIN, pen_glyph(left));
	pen_repeat(&pen, STYLE_PLAIN, fill, pen_room(&pen) - 1);
	pen_text(&pen, STYLE_PLAIN, pen_glyph(right));
}

static void draw_box(const struct layout *box, const char *title)
{
	struct pen top = line_at(box, box->top);

	draw_box_line(top, GLYPH_TOP_LEFT, pen_glyph(GLYPH_HORIZONTAL), GLYPH_TOP_RIGHT);
	top.x += 2;
	top.end -= 2;
	pen_format(&top, STYLE_BOLD, " %s ", title);
	for (int y = box->top + 1; y < box->bottom - 1; y++)
		draw_box_line(line_at(box, y), GLYPH_VERTICAL, " ", GLYPH_VERTICAL);
	draw_box_line(line_at(box, box->bottom - 1), GLYPH_BOTTOM_LEFT, pen_glyph(GLYPH_HORIZONTAL),
		      GLYPH_BOTTOM_RIGHT);
}

static void draw_dialog(struct view *dialog, const struct layout *whole)
{
	view_refresh(dialog);

	int wanted = MAX(dialog->dialog_width, pen_measure(dialog->title) + 4) + 2;
	int width = MIN(wanted, whole->width);
	int height = MIN((int)MAX(dialog->rows.count, 1) + 2, whole->bottom);
	struct layout box = { .x = (whole->width - width) / 2,
			      .width = width,
			      .top = (whole->bottom - height + 1) / 2 };

	box.bottom = box.top + height;
	if (width >= 3 && height >= 3) {
		draw_box(&box, dialog->title);
		box = (struct layout){ box.x + 1, width - 2, box.top + 1, box.bottom - 1, 0 };
	}
	dialog->width = box.width;
	draw_rows(dialog, &box);
}

/* Returns the column of the text cursor, or -1. */
static int draw_last_line(struct app *app, struct pen line)
{
	pen_fill(line);
	if (!app->prompt.owner) {
		keybar_draw(app, &line);
		return -1;
	}
	if (app->search.failed && search_is_asking(app))
		pen_right(&line, STYLE_BAD, _("no match"));
	return prompt_draw(&app->prompt, &line);
}

void layout_paint(struct app *app)
{
	struct terminal_size size = terminal_size();
	struct layout whole = { .width = size.width,
				.bottom = MAX(size.height - 1, 1),
				.kept = MIN(ROWS_KEPT, size.height / 2 + 1) };
	struct layout free_lines = whole;
	struct view *screen = app_screen(app);
	int caret = -1;

	terminal_begin_frame();
	app->hotspots.count = 0;
	if (screen)
		draw_screen(screen, &free_lines);
	if (app_top(app) != screen) {
		app->hotspots.count = 0;
		draw_dialog(app_top(app), &whole);
	}
	if (size.height > 1 || app->prompt.owner)
		caret = draw_last_line(app, line_at(&whole, size.height - 1));
	terminal_send_frame(size.height - 1, caret);
}
