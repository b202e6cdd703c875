/* The terminal itself: taking it, giving it back, and what curses does not do with it. */
#pragma once

#include <stddef.h>

#include "util/error.h"

struct terminal_size {
	int width, height;
};

/* Whether terminal_open() can be expected to work. */
bool terminal_check(struct error *err);
/* The Linux console and real VTs, which lack our glyphs and would print an OSC string. */
bool terminal_is_basic(void);

bool terminal_open(bool mouse, struct error *err);
void terminal_close(void);
/* Gives it back, stops as Ctrl-Z asks, and takes it again; false if told to quit meanwhile. */
bool terminal_suspend(void);
/* Takes the present size, and has the next frame sent whole. */
void terminal_reset(void);

/* For signal handlers: restores what it can without waiting; the second then stops all output. */
void terminal_rescue(void);
void terminal_abandon(void);

int terminal_input_fd(void);
struct terminal_size terminal_size(void);

/* A frame is drawn in memory between these two. The text cursor is hidden where `x` is negative. */
void terminal_begin_frame(void);
void terminal_send_frame(int cursor_y, int cursor_x);

enum {
	/* As base64 this is the 100,000 bytes that the strictest common terminals accept. */
	TERMINAL_CLIPBOARD_MOST = 74994,
};

/* Offers text to the clipboard of the user's machine, by OSC 52. No answer says if it was taken. */
void terminal_copy(const char *text, size_t length);
