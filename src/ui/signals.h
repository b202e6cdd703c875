/*
 * The signals that concern a screen, turned into flags for its loop. They are caught, not blocked,
 * so that they also get through while a write to a stalled terminal hangs.
 */
#pragma once

#include <poll.h>
#include <stdint.h>

enum signal_news {
	SIGNAL_QUIT = 1 << 0,
	SIGNAL_SUSPEND = 1 << 1,
	SIGNAL_RESIZE = 1 << 2,
	SIGNAL_CONTINUE = 1 << 3,
};

/*
 * Both callbacks run in a handler. `on_crash` comes before the signal takes its course; `on_stall`
 * comes when the program is still there a second after it was told to quit.
 */
void signals_catch(void (*on_crash)(void), void (*on_stall)(void));
/* Puts back the handlers and the mask that signals_catch() found. */
void signals_release(void);

/* poll(2) that a signal cannot slip past; no deadline is 0. Returns the signal_news. */
unsigned int signals_wait(struct pollfd *fds, nfds_t count, uint64_t deadline_ns);

/*
 * Stops the process as Ctrl-Z would have. Returns the signal_news that came meanwhile; they lack
 * SIGNAL_CONTINUE where there is no shell to go back to, since the kernel then does not stop it.
 */
unsigned int signals_stop(void);
