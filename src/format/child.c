#include "format/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proc/caller.h"
#include "util/alloc.h"
#include "util/i18n.h"

enum {
	STATUS_NOT_RUN = 127,
	STATUS_SIGNALLED = 128,
};

/* Other threads may hold locks, so nothing here allocates. */
static _Noreturn void become(const char *const *argv, char **environment, const int fds[3],
			     int report)
{
	bool ready = true;

	signal(SIGINT, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
	signal(SIGPIPE, SIG_DFL);
	for (int i = 0; i < 3; i++)
		ready = ready && dup2(fds[i], i) == i;
	if (ready && caller_become())
		execvpe(argv[0], (char *const *)argv, environment);

	int cause = errno;

	_exit(write(report, &cause, sizeof(cause)) < 0 ? 1 : STATUS_NOT_RUN);
}

pid_t child_start(const char *const *argv, const int fds[3], struct error *err)
{
	char **environment = caller_environment();
	int report[2], cause = 0;
	pid_t pid;

	if (pipe2(report, O_CLOEXEC)) {
		error_set_errno(err, _("cannot run %s"), argv[0]);
		return -1;
	}
	pid = fork();
	if (!pid)
		become(argv, environment, fds, report[1]);
	if (pid < 0)
		cause = errno;
	close(report[1]);
	if (pid > 0 && TEMP_FAILURE_RETRY(read(report[0], &cause, sizeof(cause))) > 0)
		child_wait(pid);
	close(report[0]);
	if (!cause)
		return pid;
	errno = cause;
	error_set_errno(err, _("cannot run %s"), argv[0]);
	return -1;
}

int child_wait(pid_t pid)
{
	int status;

	if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
		return STATUS_NOT_RUN;
	return WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_SIGNALLED + WTERMSIG(status);
}

int child_buffer(struct error *err)
{
	int fd = memfd_create("threadtop", MFD_CLOEXEC);

	if (fd < 0)
		error_set_errno(err, _("cannot create a temporary file in memory"));
	return fd;
}

char *child_last_words(int fd)
{
	char tail[600];
	off_t size = lseek(fd, 0, SEEK_END);
	ssize_t length = pread(fd, tail, sizeof(tail), MAX(size - (off_t)sizeof(tail), 0));

	while (length > 0 && (unsigned char)tail[length - 1] <= ' ')
		length--;
	if (length <= 0)
		return xstrdup("");

	const char *newline = memrchr(tail, '\n', length);
	const char *start = newline ? newline + 1 : tail;

	return xstrndup(start, tail + length - start);
}
