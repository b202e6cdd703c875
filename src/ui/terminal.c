#include "ui/terminal.h"

#include <curses.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <term.h>
#include <termios.h>
#include <unistd.h>

#include "format/base64.h"
#include "ui/signals.h"
#include "util/alloc.h"
#include "util/i18n.h"
#include "util/text.h"

/* Buttons, then all motion, then SGR coordinates: a terminal keeps the last that it knows. */
#define MOUSE_ON "\033[?1000h\033[?1003h\033[?1006h"
#define MOUSE_OFF "\033[?1006l\033[?1003l\033[?1000l"

enum {
	SCREEN_STRING_MOST = 256, /* GNU screen drops longer device control strings */
};

static struct {
	SCREEN *screen;
	FILE *input;
	bool mouse;
	struct termios modes;
	char farewell[512]; /* all that endwin() would send, ready for a signal handler */
	volatile sig_atomic_t taken;
} terminal;

static void send_bytes(const char *bytes, size_t length)
{
	while (length) {
		ssize_t sent = TEMP_FAILURE_RETRY(write(STDOUT_FILENO, bytes, length));

		if (sent <= 0)
			return;
		bytes += sent;
		length -= sent;
	}
}

static void send_text(const char *text)
{
	send_bytes(text, strlen(text));
}

/* A profile may be on standard input, and the keys still come from the terminal. */
static FILE *open_input(void)
{
	return isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
}

static void close_input(FILE *input)
{
	if (input != stdin)
		fclose(input);
}

static bool fail_on_type(struct error *err)
{
	const char *type = getenv("TERM");

	if (!type || !*type)
		return error_set(err, _("TERM is not set. Try TERM=xterm, or -b for plain text."));
	return error_set(err,
			 _("The terminal type \"%s\" is unknown here, or cannot show a screen. "
			   "Try TERM=xterm, or -b for plain text."),
			 type);
}

bool terminal_check(struct error *err)
{
	FILE *input = isatty(STDOUT_FILENO) ? open_input() : NULL;
	int status;

	if (!input)
		return error_set(err, _("The screen needs a terminal. Use -b for plain text, or "
					"ssh -t to get a terminal."));
	close_input(input);
	if (setupterm(NULL, STDOUT_FILENO, &status) != OK)
		return fail_on_type(err);

	bool addressable = cursor_address;

	del_curterm(cur_term);
	return addressable || fail_on_type(err);
}

static bool type_is(const char *prefix)
{
	const char *type = getenv("TERM");

	return type && text_starts_with(type, prefix);
}

bool terminal_is_basic(void)
{
	return type_is("linux") || (type_is("vt") && !type_is("vte"));
}

/* A serial line has no size, nor has a container's terminal for its first moments. */
static bool ask_size(struct winsize *size)
{
	return !ioctl(STDOUT_FILENO, TIOCGWINSZ, size) && size->ws_row && size->ws_col;
}

static int add_to_farewell(int byte)
{
	size_t used = strlen(terminal.farewell);

	if (used + 1 < sizeof(terminal.farewell))
		terminal.farewell[used] = (char)byte;
	return byte;
}

static void prepare_farewell(void)
{
	const char *parts[] = { terminal.mouse ? MOUSE_OFF : NULL, exit_attribute_mode,
				cursor_normal, keypad_local, exit_ca_mode };

	memset(terminal.farewell, 0, sizeof(terminal.farewell));
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (parts[i])
			tputs(parts[i], 1, add_to_farewell);
}

static void take(void)
{
	terminal.taken = true;
	if (terminal.mouse)
		send_text(MOUSE_ON);
}

static void give_back(void)
{
	if (!terminal.taken)
		return;
	/* Without an alternate screen the frame stays, and the shell's prompt takes this line. */
	move(getmaxy(stdscr) - 1, 0);
	clrtoeol();
	refresh();
	if (terminal.mouse)
		send_text(MOUSE_OFF);
	endwin();
	/* Reports of the mouse that are still on their way would reach the shell. */
	if (terminal.mouse)
		tcflush(terminal_input_fd(), TCIFLUSH);
	terminal.taken = false;
}

bool terminal_open(bool mouse, struct error *err)
{
	if (!terminal_check(err))
		return false;
	terminal.input = open_input();
	if (!terminal.input || tcgetattr(STDOUT_FILENO, &terminal.modes))
		return error_set_errno(err, _("Cannot use the terminal"));

	struct winsize size;
	bool sized = ask_size(&size);

	/*
	 * LINES and COLUMNS are often left over from before a resize, so they are a last resort.
	 * Since 6.5, curses falls back on the size in terminfo only where it may read them.
	 */
	use_env(!sized);
	use_tioctl(sized);
	terminal.screen = newterm(NULL, stdout, terminal.input);
	if (!terminal.screen) {
		close_input(terminal.input);
		return fail_on_type(err);
	}
	cbreak();
	noecho();
	nonl();
	typeahead(-1);
	terminal.mouse = mouse && key_mouse && !terminal_is_basic();
	prepare_farewell();
	error_on_die(terminal_rescue);
	take();
	return true;
}

void terminal_close(void)
{
	give_back();
	error_on_die(NULL);
	delscreen(terminal.screen);
	close_input(terminal.input);
}

static bool is_in_background(void)
{
	pid_t foreground = tcgetpgrp(STDOUT_FILENO);

	return foreground > 0 && foreground != getpgrp();
}

/* To touch the terminal from the background would stop us where no SIGTERM could end us. */
bool terminal_suspend(void)
{
	unsigned int news;

	give_back();
	do {
		news = signals_stop();
		if (news & SIGNAL_QUIT)
			return false;
	} while (news & SIGNAL_CONTINUE && is_in_background());
	terminal_reset();
	return true;
}

void terminal_reset(void)
{
	struct winsize size;

	/* In the background this stops us, before anything is drawn over the shell. */
	reset_prog_mode();
	take();
	if (ask_size(&size))
		resize_term(size.ws_row, size.ws_col);
	clearok(curscr, TRUE);
}

void terminal_rescue(void)
{
	if (!terminal.taken)
		return;
	terminal.taken = false;
	tcsetattr(STDOUT_FILENO, TCSANOW, &terminal.modes);

	int flags = fcntl(STDOUT_FILENO, F_GETFL);

	fcntl(STDOUT_FILENO, F_SETFL, flags | O_NONBLOCK);
	send_text(terminal.farewell);
	fcntl(STDOUT_FILENO, F_SETFL, flags);
}

void terminal_abandon(void)
{
	if (!terminal.taken)
		return;
	terminal_rescue();
	/* The write that hangs is restarted on this descriptor, and now succeeds. */
	close(STDOUT_FILENO);

	int sink = open("/dev/null", O_WRONLY);

	if (sink >= 0 && sink != STDOUT_FILENO) {
		dup2(sink, STDOUT_FILENO);
		close(sink);
	}
}

int terminal_input_fd(void)
{
	return fileno(terminal.input);
}

struct terminal_size terminal_size(void)
{
	return (struct terminal_size){ getmaxx(stdscr), getmaxy(stdscr) };
}

void terminal_begin_frame(void)
{
	erase();
}

void terminal_send_frame(int cursor_y, int cursor_x)
{
	/* curs_set() reports only once that a terminal cannot hide its cursor. */
	curs_set(cursor_x >= 0);
	leaveok(stdscr, cursor_x < 0 && cursor_invisible);
	if (cursor_x >= 0)
		move(cursor_y, cursor_x);
	else
		move(getmaxy(stdscr) - 1, getmaxx(stdscr) - 1);
	refresh();
}

/* GNU screen knows no OSC 52, but passes on what comes in device control strings. */
static void send_through_screen(const char *bytes, size_t length)
{
	for (size_t at = 0; at < length; at += SCREEN_STRING_MOST) {
		send_text("\033P");
		send_bytes(bytes + at, MIN(length - at, SCREEN_STRING_MOST));
		send_text("\033\\");
	}
}

void terminal_copy(const char *text, size_t length)
{
	char *encoded = base64_encode(text, length);
	char *request = xasprintf("\033]52;c;%s\a", encoded);
	bool in_tmux = getenv("TMUX");
	bool in_screen = !in_tmux && (getenv("STY") || type_is("screen."));

	/* sudo and ssh pass on only TERM, and "screen" is what either of the two may set. */
	if (in_screen || (!in_tmux && type_is("screen")))
		send_through_screen(request, strlen(request));
	if (!in_screen)
		send_text(request);
	/* A terminal prints what is too long for it. */
	clearok(curscr, TRUE);
	free(request);
	free(encoded);
}
