#include "ui/prompt.h"

#include <string.h>

#include "ui/app.h"
#include "ui/input.h"
#include "util/i18n.h"
#include "util/text.h"

enum {
	ANSWER_ROOM_LEAST = 12,
};

void prompt_ask(struct view *owner, const struct question *question)
{
	struct prompt asked = { .owner = owner, .question = *question };

	text_copy(asked.label, sizeof(asked.label), question->label);
	text_copy(asked.text, sizeof(asked.text), question->text ? question->text : "");
	text_copy(asked.fallback, sizeof(asked.fallback),
		  question->fallback ? question->fallback : "");
	asked.caret = strlen(asked.text);
	owner->app->prompt = asked;
}

static bool continues_character(char byte)
{
	return (byte & 0xc0) == 0x80;
}

static size_t character_before(const char *text, size_t at)
{
	while (at && continues_character(text[--at]))
		;
	return at;
}

static size_t character_after(const char *text, size_t at)
{
	while (text[at] && continues_character(text[++at]))
		;
	return at;
}

static size_t word_before(const char *text, size_t at)
{
	while (at && strchr(" /", text[at - 1]))
		at--;
	while (at && !strchr(" /", text[at - 1]))
		at--;
	return at;
}

static void erase_back_to(struct prompt *prompt, size_t at)
{
	const char *rest = prompt->text + prompt->caret;

	memmove(prompt->text + at, rest, strlen(rest) + 1);
	prompt->caret = at;
}

static void insert(struct prompt *prompt, int byte)
{
	char *rest = prompt->text + prompt->caret;

	if (byte < ' ' || byte > 0xff || strlen(prompt->text) + 1 >= sizeof(prompt->text))
		return;
	memmove(rest + 1, rest, strlen(rest) + 1);
	*rest = (char)byte;
	prompt->caret++;
}

/* To edit what is offered is to take it. */
static void take_fallback(struct prompt *prompt)
{
	if (*prompt->text)
		return;
	text_copy(prompt->text, sizeof(prompt->text), prompt->fallback);
	prompt->caret = strlen(prompt->text);
}

static void edit(struct prompt *prompt, int key)
{
	switch (key) {
	case INPUT_BACKSPACE:
		erase_back_to(prompt, character_before(prompt->text, prompt->caret));
		break;
	case INPUT_CONTROL('W'):
		erase_back_to(prompt, word_before(prompt->text, prompt->caret));
		break;
	case INPUT_CONTROL('U'):
		erase_back_to(prompt, 0);
		break;
	case INPUT_LEFT:
		take_fallback(prompt);
		prompt->caret = character_before(prompt->text, prompt->caret);
		break;
	case INPUT_RIGHT:
	case INPUT_TAB:
		take_fallback(prompt);
		prompt->caret = character_after(prompt->text, prompt->caret);
		break;
	case INPUT_HOME:
	case INPUT_CONTROL('A'):
		take_fallback(prompt);
		prompt->caret = 0;
		break;
	case INPUT_END:
	case INPUT_CONTROL('E'):
		take_fallback(prompt);
		prompt->caret = strlen(prompt->text);
		break;
	default:
		insert(prompt, key);
	}
}

static void answer(struct prompt *prompt)
{
	struct prompt done = *prompt;

	prompt->owner = NULL;
	if (done.question.answered)
		done.question.answered(done.owner, *done.text ? done.text : done.fallback);
}

static void give_up(struct prompt *prompt)
{
	struct view *owner = prompt->owner;

	prompt->owner = NULL;
	if (prompt->question.changed)
		prompt->question.changed(owner, NULL);
}

static bool means_yes(int key)
{
	/* TRANSLATORS: the keys that answer yes, besides y and Y. They must be ASCII. */
	return key == 'y' || key == 'Y' || (key > ' ' && key < 0x7f && strchr(_("yY"), key));
}

void prompt_key(struct prompt *prompt, int key)
{
	if (prompt->question.yes_or_no ? means_yes(key) : key == INPUT_ENTER) {
		answer(prompt);
	} else if (prompt->question.yes_or_no || key == INPUT_ESCAPE) {
		give_up(prompt);
	} else {
		edit(prompt, key);
		if (prompt->question.changed)
			prompt->question.changed(prompt->owner, prompt->text);
	}
}

int prompt_draw(const struct prompt *prompt, struct pen *pen)
{
	int label_room = MAX(pen_room(pen) - ANSWER_ROOM_LEAST, pen_room(pen) / 2);
	char before[VIEW_TEXT_SIZE];
	size_t from = 0;

	pen_cell(pen, MIN(pen_measure(prompt->label), label_room), STYLE_BOLD, prompt->label);
	pen_text(pen, STYLE_PLAIN, " ");
	if (prompt->question.yes_or_no)
		pen_text(pen, STYLE_PLAIN, _("(y/n) "));
	text_copy(before, prompt->caret + 1, prompt->text);
	while (before[from] && pen_measure(before + from) >= pen_room(pen))
		from = character_after(before, from);
	pen_text(pen, STYLE_PLAIN, before + from);

	int caret = MIN(pen->x, pen->end - 1);

	if (*prompt->text)
		pen_text(pen, STYLE_PLAIN, prompt->text + prompt->caret);
	else
		pen_text(pen, STYLE_DIM, prompt->fallback);
	return caret;
}
