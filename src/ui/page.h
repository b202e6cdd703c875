/* A view that is a page of text, which scrolls. Its `arrange` writes it anew for the width. */
#pragma once

#include "ui/view.h"

struct page_span {
	int x;
	unsigned int style;
	char *text;
};

typedef VEC(struct page_span) page_line;

struct page {
	struct view view;
	VEC(page_line) lines;
};

/* The operations that all pages share. */
#define PAGE_OPS                                                                                   \
	.no_cursor = true, .matches = page_matches, .close = page_clear, .draw_row = page_draw_row

void page_clear(struct view *view);
bool page_matches(struct view *view, size_t item, const char *text);
void page_draw_row(struct view *view, size_t item, struct pen *pen);
/* Says so where the page goes on below. */
void page_hints(struct view *view, hint_vec *bar);

void page_put(struct page *page, size_t line, int x, unsigned int style, const char *text);
/* Wraps the text between `x` and `end`. Returns the line after it. */
size_t page_wrap(struct page *page, size_t line, int x, int end, unsigned int style,
		 const char *text);
