/*
 * What every command that watches processes needs: the scope, a started COMMAND, the monitor, and
 * signals. The session owns all of them.
 *
 *	session_open(); set up; session_start();
 *	do news = session_wait(); while (!(news & SESSION_OVER));
 *	session_settle(); print; return session_close(session, status);
 */
#pragma once

#include "cli/options.h"
#include "model/source.h"

/* These come together with source_news. */
enum session_news {
	SESSION_INTERRUPTED = 1 << 16, /* SIGINT, SIGTERM or SIGHUP */
	SESSION_ENDED = 1 << 17,       /* COMMAND has ended, or nothing is left in scope */
	SESSION_TIMEOUT = 1 << 18,
	SESSION_OVER = SESSION_INTERRUPTED | SESSION_ENDED | SESSION_TIMEOUT,
};

/* What a command asks of the monitor; the rest comes from the options. */
struct session_needs {
	bool spawns; /* counts, and probes unless the user has turned them off */
	bool events;
	bool all_details;
	bool needs_bpf;
	bool looks;    /* at every thread in scope, for activities and the findings about waiting */
	bool thorough; /* looks have no budget, and read lines and peers for every thread at work */
	bool screen;   /* COMMAND's output goes to a file, and signals are left to the screen */
};

struct session;

/*
 * The handler of signals. The first asks for an orderly end, which a stalled reader can hold up; so
 * a later one ends the program. Not one that follows at once: timeout(1) and sudo send two.
 */
void session_note_interrupt(int number);

/* Returns with the table listed and COMMAND held before its first instruction, or NULL. */
struct session *session_open(const struct options *options, struct session_needs needs,
			     struct error *err);
struct source *session_source(const struct session *session);
/* Refreshes now, and returns once all that has happened is in a snapshot under its final name. */
void session_settle(struct session *session);
/* The file that takes COMMAND's output under the screen, or NULL. */
const char *session_command_output(const struct session *session);
/* 0 where there is no COMMAND. */
pid_t session_command_pid(const struct session *session);

/* Waits for the probes, and says so on standard error if that takes long. */
void session_await_probes(struct session *session);
/*
 * Waits for the probes, unless a screen can say that they are still to come. Then lets COMMAND run,
 * if there is one. False if it could not be executed.
 */
bool session_start(struct session *session, struct error *err);

/*
 * Waits for news, until `deadline_ns` on the monotonic clock unless that is 0. It prints each of
 * the table's notices once, on standard error.
 */
unsigned int session_wait(struct session *session, uint64_t deadline_ns);

/*
 * Removes the probes and returns the exit status: `status` if that is not 0, else COMMAND's. A
 * COMMAND that still runs is sent SIGTERM, and then counts as 0.
 */
int session_close(struct session *session, int status);
