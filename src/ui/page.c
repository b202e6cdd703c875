#include "ui/page.h"

#include <string.h>

#include "format/field.h"
#include "util/i18n.h"

void page_clear(struct view *view)
{
	struct page *page = (struct page *)view;

	vec_each(line, &page->lines) {
		vec_each(span, line)
			free(span->text);
		vec_free(line);
	}
	vec_free(&page->lines);
}

bool page_matches(struct view *view, size_t item, const char *text)
{
	vec_each(span, &((struct page *)view)->lines.at[item])
		if (view_text_matches(span->text, text))
			return true;
	return false;
}

void page_draw_row(struct view *view, size_t item, struct pen *pen)
{
	vec_each(span, &((struct page *)view)->lines.at[item]) {
		struct pen place = *pen;

		place.x += span->x;
		pen_text(&place, span->style, span->text);
	}
}

void page_hints(struct view *view, hint_vec *bar)
{
	if (view->top + view->height < view->rows.count)
		hints_add(bar, ACTION_PAGE_DOWN, _("more"));
}

static void add_span(struct page *page, size_t line, struct page_span span)
{
	while (page->lines.count <= line)
		vec_push(&page->lines, (page_line){ 0 });
	span.x = MAX(span.x, 0);
	vec_push(&page->lines.at[line], span);
}

void page_put(struct page *page, size_t line, int x, unsigned int style, const char *text)
{
	add_span(page, line, (struct page_span){ x, style, xstrdup(text) });
}

size_t page_wrap(struct page *page, size_t line, int x, int end, unsigned int style,
		 const char *text)
{
	while (*text) {
		size_t length = field_wrap(text, end - x);

		add_span(page, line++, (struct page_span){ x, style, xstrndup(text, length) });
		text += length + strspn(text + length, " ");
	}
	return line;
}
