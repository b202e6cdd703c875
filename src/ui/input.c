#include "ui/input.h"

#include <curses.h>
#include <stdio.h>

#include "util/macros.h"
#include "util/text.h"

enum {
	ESCAPE_DELAY_MS = 25,	 /* how long Esc may yet prove to start a sequence */
	SEQUENCE_DELAY_MS = 200, /* for the rest of one, which a network may have split */
	SEQUENCE_MOST = 32,
	CODE_SGR_MOUSE = KEY_MAX + 1000, /* above those of terminfo's extended keys */
	CODE_X10_MOUSE,
};

/* Terminals often send other sequences than their TERM promises, so the usual ones are added. */
static const struct {
	int key, code;
	const char *name, *symbol;
	const char *sequences[4];
} keys[] = {
	{ INPUT_UP, KEY_UP, "Up", "↑", { "\033[A", "\033OA" } },
	{ INPUT_DOWN, KEY_DOWN, "Down", "↓", { "\033[B", "\033OB" } },
	{ INPUT_RIGHT, KEY_RIGHT, "Right", "→", { "\033[C", "\033OC" } },
	{ INPUT_LEFT, KEY_LEFT, "Left", "←", { "\033[D", "\033OD" } },
	{ INPUT_PAGE_UP, KEY_PPAGE, "PgUp", NULL, { "\033[5~" } },
	{ INPUT_PAGE_DOWN, KEY_NPAGE, "PgDn", NULL, { "\033[6~" } },
	{ INPUT_HOME, KEY_HOME, "Home", NULL, { "\033[H", "\033OH", "\033[1~", "\033[7~" } },
	{ INPUT_END, KEY_END, "End", NULL, { "\033[F", "\033OF", "\033[4~", "\033[8~" } },
	{ INPUT_BACK_TAB, KEY_BTAB, "Shift-Tab", NULL, { "\033[Z" } },
	{ INPUT_F1, KEY_F(1), "F1", NULL, { "\033OP", "\033[11~" } },
	{ INPUT_F3, KEY_F(3), "F3", NULL, { "\033OR", "\033[13~" } },
	{ INPUT_F4, KEY_F(4), "F4", NULL, { "\033OS", "\033[14~" } },
	{ INPUT_F6, KEY_F(6), "F6", NULL, { "\033[17~" } },
	{ INPUT_F10, KEY_F(10), "F10", NULL, { "\033[21~" } },
	{ INPUT_ENTER, KEY_ENTER, "Enter", NULL, { NULL } },
	{ INPUT_ENTER, '\n', "Enter", NULL, { NULL } },
	{ INPUT_BACKSPACE, KEY_BACKSPACE, "Backspace", NULL, { NULL } },
	{ INPUT_BACKSPACE, '\b', "Backspace", NULL, { NULL } },
	{ INPUT_ESCAPE, INPUT_ESCAPE, "Esc", NULL, { NULL } },
	{ INPUT_TAB, INPUT_TAB, "Tab", NULL, { NULL } },
	{ ' ', ' ', "Space", NULL, { NULL } },
};

/* Reading from a pad, unlike from a window, never writes to the terminal. */
static WINDOW *reader;

static void define(const char *sequence, int code)
{
	if (!key_defined(sequence))
		define_key(sequence, code);
}

void input_open(void)
{
	reader = newpad(1, 1);
	keypad(reader, TRUE);
	set_escdelay(ESCAPE_DELAY_MS);
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		for (size_t k = 0; k < ARRAY_SIZE(keys[i].sequences) && keys[i].sequences[k]; k++)
			define(keys[i].sequences[k], keys[i].code);
	/* curses reads only the one encoding of the mouse that TERM names, which is often wrong. */
	define_key(NULL, KEY_MOUSE);
	define("\033[<", CODE_SGR_MOUSE);
	define("\033[M", CODE_X10_MOUSE);
}

void input_close(void)
{
	delwin(reader);
}

static int next_code(int delay_ms)
{
	wtimeout(reader, delay_ms);
	return wgetch(reader);
}

static struct input mouse_input(int button, int column, int row)
{
	struct input input = { INPUT_UNKNOWN, column - 1, row - 1 };

	if (button < 0 || column < 1 || row < 1)
		return input;
	if (button & 64 && (button & 3) < 2)
		input.key = button & 1 ? INPUT_WHEEL_DOWN : INPUT_WHEEL_UP;
	else if (button & 32)
		input.key = INPUT_HOVER;
	else if (!(button & (128 | 64 | 3)))
		input.key = INPUT_CLICK;
	return input;
}

/* Reads the rest of a control sequence, and returns its final byte. */
static int read_sequence(int numbers[3])
{
	size_t count = 0;

	for (int i = 0; i < SEQUENCE_MOST; i++) {
		int code = next_code(SEQUENCE_DELAY_MS);

		if (code < ' ' || code >= '@')
			return code;
		if (code == ';')
			count++;
		else if (code >= '0' && code <= '9' && count < 3 && numbers[count] < 10000)
			numbers[count] = numbers[count] * 10 + code - '0';
	}
	return ERR;
}

static struct input read_sgr_mouse(void)
{
	int numbers[3] = { 0 };
	bool pressed = read_sequence(numbers) == 'M';

	return mouse_input(pressed ? numbers[0] : -1, numbers[1], numbers[2]);
}

static struct input read_x10_mouse(void)
{
	int numbers[3];

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		numbers[i] = next_code(SEQUENCE_DELAY_MS) - ' ';
	return mouse_input(numbers[0], numbers[1], numbers[2]);
}

/* A sequence that nobody knows must not be taken for Esc and a few commands. */
static struct input read_after_escape(void)
{
	int code = next_code(0), numbers[3] = { 0 };

	if (code == '[' || code == 'O') {
		read_sequence(numbers);
		return (struct input){ .key = INPUT_UNKNOWN };
	}
	if (code != ERR)
		ungetch(code);
	return (struct input){ .key = INPUT_ESCAPE };
}

static int key_of(int code)
{
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (keys[i].code == code)
			return keys[i].key;
	return MIN(code, INPUT_UNKNOWN);
}

bool input_read(struct input *input)
{
	int code = next_code(0);

	if (code == ERR)
		return false;
	if (code == CODE_SGR_MOUSE)
		*input = read_sgr_mouse();
	else if (code == CODE_X10_MOUSE)
		*input = read_x10_mouse();
	else if (code == INPUT_ESCAPE)
		*input = read_after_escape();
	else
		*input = (struct input){ .key = key_of(code) };
	return true;
}

struct input_name input_name(int key, bool ascii)
{
	struct input_name name = { { (char)key } };

	if (key < ' ')
		snprintf(name.text, sizeof(name.text), "Ctrl-%c", key + '@');
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (keys[i].key == key)
			text_copy(name.text, sizeof(name.text),
				  keys[i].symbol && !ascii ? keys[i].symbol : keys[i].name);
	return name;
}
