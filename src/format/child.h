/* Runs one of the user's own programs, such as sendmail or ssh, as the user who called sudo. */
#pragma once

#include <sys/types.h>

#include "util/error.h"

/*
 * `argv[0]` is searched for in PATH. `fds` become its standard input, output and error. It ignores
 * SIGINT and SIGHUP, which the terminal sends to us both. Returns its PID, for child_wait(), or -1.
 */
pid_t child_start(const char *const *argv, const int fds[3], struct error *err);
/* Its exit status, or 128 plus the signal that ended it. */
int child_wait(pid_t pid);

/* An unnamed file in memory: unlike a pipe, it never makes either side wait. -1 on failure. */
int child_buffer(struct error *err);
/* The last line with any text in such a file, or "". The caller frees it. */
char *child_last_words(int fd);
