/* A question on the last line, which takes all keys until it is answered. One is open at a time. */
#pragma once

#include "ui/view.h"

struct question {
	const char *label;    /* copied, like the next two */
	const char *text;     /* to start with; or NULL */
	const char *fallback; /* offered, and taken for an empty answer; or NULL */
	bool yes_or_no;	      /* one key answers, and only yes is passed on */
	uint64_t about;	      /* for the callbacks, which find it in the app's prompt */
	/* After each edit, and with NULL when the user gives up. Either may be NULL. */
	void (*changed)(struct view *owner, const char *text);
	/* It may ask the next question. */
	void (*answered)(struct view *owner, const char *text);
};

struct prompt {
	struct view *owner; /* NULL while there is no question */
	struct question question;
	char label[VIEW_TEXT_SIZE], text[VIEW_TEXT_SIZE], fallback[VIEW_TEXT_SIZE];
	size_t caret; /* in bytes */
};

void prompt_ask(struct view *owner, const struct question *question);
void prompt_key(struct prompt *prompt, int key);
/* Returns the column of the caret. */
int prompt_draw(const struct prompt *prompt, struct pen *pen);
