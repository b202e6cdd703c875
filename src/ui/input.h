/* Keys and the mouse, read from the open terminal without waiting. */
#pragma once

#include <stdbool.h>

/* A key is a byte, or one of these. */
enum input_key {
	INPUT_TAB = '\t',
	INPUT_ENTER = '\r',
	INPUT_ESCAPE = 0x1b,
	INPUT_BACKSPACE = 0x7f,
	INPUT_UNKNOWN = 0x100,
	INPUT_UP,
	INPUT_DOWN,
	INPUT_LEFT,
	INPUT_RIGHT,
	INPUT_PAGE_UP,
	INPUT_PAGE_DOWN,
	INPUT_HOME,
	INPUT_END,
	INPUT_BACK_TAB,
	INPUT_F1,
	INPUT_F3,
	INPUT_F4,
	INPUT_F6,
	INPUT_F10,
	/* These have a position. */
	INPUT_CLICK,
	INPUT_HOVER,
	INPUT_WHEEL_UP,
	INPUT_WHEEL_DOWN,
};

#define INPUT_CONTROL(letter) ((letter)&0x1f)

struct input {
	int key;
	int x, y;
};

void input_open(void);
void input_close(void);
/* False when nothing more has come. */
bool input_read(struct input *input);

/* "Enter", "PgUp", "F1", "q". A value, so that it can stand in a call. */
struct input_name {
	char text[16];
};

struct input_name input_name(int key, bool ascii);
