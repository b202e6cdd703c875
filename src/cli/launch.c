#include "cli/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proc/caller.h"
#include "util/alloc.h"
#include "util/clock.h"
#include "util/i18n.h"
#include "util/text.h"

#define GRACE_NS (3 * NS_PER_S)

static bool is_program(const char *path)
{
	struct stat status;

	return !stat(path, &status) && S_ISREG(status.st_mode) && status.st_mode & 0111;
}

/* The probes must be planted in the file before it is executed, so execvp() cannot find it. */
static char *find_program(const char *name, struct error *err)
{
	const char *rest = getenv("PATH");

	if (strchr(name, '/')) {
		if (!access(name, F_OK))
			return xstrdup(name);
		error_set_errno(err, _("cannot start %s"), name);
		return NULL;
	}
	for (rest = rest ? rest : "/usr/local/bin:/usr/bin:/bin";; rest++) {
		int length = (int)strcspn(rest, ":");
		char *path = xasprintf("%.*s/%s", MAX(length, 1), length ? rest : ".", name);

		if (is_program(path))
			return path;
		free(path);
		rest += length;
		if (!*rest)
			break;
	}
	error_set(err, _("cannot start %s: it is not in PATH; give its path"), name);
	return NULL;
}

static int open_output(struct launch *launch, struct error *err)
{
	static const char suffix[] = ".log";
	const char *directory = getenv("TMPDIR");

	if (!directory || directory[0] != '/')
		directory = "/tmp";
	if (!caller_rights_begin(err))
		return -1;

	char *path = xasprintf("%s/threadtop-XXXXXX%s", directory, suffix);
	int fd = mkostemps(path, sizeof(suffix) - 1, O_CLOEXEC | O_APPEND);

	caller_rights_end();
	if (fd < 0) {
		error_set_errno(err, _("cannot make a file for the output in %s (set TMPDIR)"),
				directory);
		free(path);
		return -1;
	}
	launch->output = path;
	return fd;
}

static bool redirect(enum launch_mode mode, int output)
{
	if (mode != LAUNCH_DETACHED)
		return mode == LAUNCH_SHARED || dup2(STDERR_FILENO, STDOUT_FILENO) >= 0;

	int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

	return setsid() >= 0 && dup2(nothing, STDIN_FILENO) >= 0 &&
	       dup2(output, STDOUT_FILENO) >= 0 && dup2(output, STDERR_FILENO) >= 0;
}

/* A byte on the gate lets it go; the gate closing tells it that threadtop gave up, or died. */
static _Noreturn void run_child(const struct launch *launch, char **command, int gate, int output)
{
	int cause = redirect(launch->mode, output) && caller_become() ? 0 : errno;
	char go;

	if (TEMP_FAILURE_RETRY(read(gate, &go, 1)) == 1) {
		if (!cause) {
			execvpe(launch->program, command, caller_environment());
			cause = errno;
		}
		send(gate, &cause, sizeof(cause), MSG_NOSIGNAL);
	}
	_exit(EXIT_FAILURE);
}

static bool fork_held(struct launch *launch, char **command, int output, struct error *err)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return error_set_errno(err, _("cannot start %s"), command[0]);

	pid_t pid = fork();

	if (!pid) {
		close(ends[0]);
		run_child(launch, command, ends[1], output);
	}
	if (pid < 0) {
		error_set_errno(err, _("cannot start %s"), command[0]);
		close(ends[0]);
	} else {
		launch->pid = pid;
		launch->gate = ends[0];
		launch->held = true;
	}
	close(ends[1]);
	return launch->held;
}

bool launch_prepare(struct launch *launch, char **command, enum launch_mode mode, struct error *err)
{
	*launch = (struct launch){ .program = find_program(command[0], err), .mode = mode };
	if (!launch->program)
		return false;

	int output = mode == LAUNCH_DETACHED ? open_output(launch, err) : -1;

	if (mode == LAUNCH_DETACHED && output < 0)
		return false;

	bool forked = fork_held(launch, command, output, err);

	if (output >= 0)
		close(output);
	return forked;
}

static void close_gate(struct launch *launch)
{
	if (launch->held)
		close(launch->gate);
	launch->held = false;
}

bool launch_release(struct launch *launch, struct error *err)
{
	int cause = 0;

	if (!launch->held)
		return true;
	/* The exec closes the child's end, so nothing to read means success. */
	if (send(launch->gate, "", 1, MSG_NOSIGNAL) == 1)
		TEMP_FAILURE_RETRY(recv(launch->gate, &cause, sizeof(cause), MSG_WAITALL));
	close_gate(launch);
	errno = cause;
	return !cause || error_set_errno(err, _("cannot start %s"), launch->program);
}

bool launch_has_ended(const struct launch *launch)
{
	siginfo_t info = { 0 };

	return launch->pid &&
	       (waitid(P_PID, launch->pid, &info, WEXITED | WNOHANG | WNOWAIT) || info.si_pid);
}

/* It may have work to save, so it is asked, never killed. */
static void ask_to_end(const struct launch *launch)
{
	uint64_t deadline = clock_now() + GRACE_NS;

	if (launch->mode != LAUNCH_DETACHED || kill(-launch->pid, SIGTERM))
		kill(launch->pid, SIGTERM);
	while (!launch_has_ended(launch) && clock_now() < deadline)
		usleep(5000);
	if (!waitpid(launch->pid, NULL, WNOHANG))
		error_warn(_("%s was sent SIGTERM, but still runs as PID %d"),
			   text_basename(launch->program), launch->pid);
}

static void leave_output(const char *path)
{
	struct stat status;

	if (!caller_rights_begin(NULL))
		return;
	if (!lstat(path, &status) && status.st_size)
		error_warn(_("the command's output is in %s"), path);
	else
		unlink(path);
	caller_rights_end();
}

int launch_finish(struct launch *launch)
{
	int status = 0;

	if (launch->held) {
		close_gate(launch);
		TEMP_FAILURE_RETRY(waitpid(launch->pid, NULL, 0));
	} else if (launch_has_ended(launch)) {
		waitpid(launch->pid, &status, 0);
	} else if (launch->pid) {
		ask_to_end(launch);
	}
	if (launch->output)
		leave_output(launch->output);
	free(launch->program);
	free(launch->output);
	*launch = (struct launch){ 0 };
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
