/*
 * typist PROGRAM [ARG...]
 *
 * Runs a program on a terminal, where there is no tmux. Copies what it draws to standard output,
 * types standard input, and ends with its exit status.
 */
#include <err.h>
#include <poll.h>
#include <pty.h>
#include <sys/wait.h>

#include "common.h"

static void copy(struct pollfd *from, int to)
{
	char bytes[4096];
	ssize_t size = from->revents ? read(from->fd, bytes, sizeof(bytes)) : 0;

	if (from->revents && (size <= 0 || write(to, bytes, size) < 0))
		from->fd = -1;
}

int main(int argc, char **argv)
{
	int terminal, status;
	pid_t child = forkpty(&terminal, NULL, NULL, &(struct winsize){ 40, 120 });

	if (!child) {
		setenv("TERM", "xterm", 1);
		execvp(argv[1], argv + 1);
	}
	if (child <= 0)
		err(1, "cannot run %s", argv[1]);

	struct pollfd ends[] = { { terminal, POLLIN }, { 0, POLLIN } };

	while (!waitpid(child, &status, WNOHANG)) {
		poll(ends, 2, 100);
		copy(&ends[0], 1);
		copy(&ends[1], terminal);
	}
	return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}
