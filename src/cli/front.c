#include "cli/front.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/capability.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/error.h"

/* How long the front stays after the worker has let it go, or should have died of a signal. */
#define PARTING_NS (200 * NS_PER_MS)

static const int passed_on[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGCONT, SIGWINCH };

/* In the worker. */
static pid_t front;
static int status_fd = -1, lifeline_fd = -1;

struct watch {
	pid_t worker;
	uint64_t interrupted_ns, leave_ns; /* 0 until then */
	int status, fatal_signal;	   /* with which to leave */
};

static _Noreturn void leave(int status, int fatal_signal)
{
	sigset_t only;

	if (fatal_signal) {
		/* The worker's core is the one to keep. */
		setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
		signal(fatal_signal, SIG_DFL);
		sigemptyset(&only);
		sigaddset(&only, fatal_signal);
		sigprocmask(SIG_UNBLOCK, &only, NULL);
		raise(fatal_signal);
		status = 128 + fatal_signal;
	}
	_exit(status);
}

/* The shell must not get the terminal back before the worker has restored it. */
static void stop_too(void)
{
	sigset_t only;

	sigemptyset(&only);
	sigaddset(&only, SIGTSTP);
	raise(SIGTSTP);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	sigprocmask(SIG_BLOCK, &only, NULL);
}

static void follow_worker(const struct watch *watch)
{
	int status;

	while (waitpid(watch->worker, &status, WNOHANG | WUNTRACED) > 0) {
		if (!WIFSTOPPED(status))
			leave(WEXITSTATUS(status), WIFSIGNALED(status) ? WTERMSIG(status) : 0);
		if (WSTOPSIG(status) == SIGTSTP)
			stop_too();
	}
}

static void take_signal(struct watch *watch, const struct signalfd_siginfo *info)
{
	int number = (int)info->ssi_signo;
	bool from_keyboard = info->ssi_code == SI_KERNEL && number != SIGHUP && number != SIGCONT;
	uint64_t now = clock_now();

	if (number == SIGCHLD) {
		follow_worker(watch);
		return;
	}
	/* The terminal sends those to both of us. */
	if (!from_keyboard)
		kill(watch->worker, number);
	if (number != SIGINT && number != SIGTERM)
		return;
	/* The worker dies of a second one that comes over a second later, if it can die. */
	if (watch->interrupted_ns && now - watch->interrupted_ns > NS_PER_S && !watch->leave_ns) {
		watch->leave_ns = now + 5 * PARTING_NS;
		watch->fatal_signal = number;
	}
	watch->interrupted_ns = watch->interrupted_ns ?: now;
}

static _Noreturn void run_front(pid_t worker, int signals, int statuses)
{
	struct pollfd fds[] = { { .fd = signals, .events = POLLIN },
				{ .fd = statuses, .events = POLLIN } };
	struct watch watch = { .worker = worker };
	cap_t none = cap_init();

	cap_set_proc(none);
	while (!watch.leave_ns || clock_now() < watch.leave_ns) {
		struct timespec left = clock_time_left(watch.leave_ns);
		struct signalfd_siginfo info;

		if (ppoll(fds, ARRAY_SIZE(fds), watch.leave_ns ? &left : NULL, NULL) <= 0)
			continue;
		if (fds[0].revents && read(signals, &info, sizeof(info)) == sizeof(info))
			take_signal(&watch, &info);
		if (!fds[1].revents)
			continue;
		fds[1].fd = -1;
		if (read(statuses, &watch.status, sizeof(watch.status)) == sizeof(watch.status)) {
			watch.leave_ns = clock_now() + PARTING_NS;
			watch.fatal_signal = 0;
		}
	}
	leave(watch.status, watch.fatal_signal);
}

/* PR_SET_PDEATHSIG would not do: it is cleared when we take the caller's rights to write a file. */
static void die_with_front(int lifeline)
{
	fcntl(lifeline, F_SETOWN, getpid());
	fcntl(lifeline, F_SETSIG, SIGKILL);
	fcntl(lifeline, F_SETFL, O_ASYNC);
	if (getppid() != front)
		raise(SIGKILL);
}

static void close_unless_missing(int fd)
{
	if (fd >= 0)
		close(fd);
}

void front_start(void)
{
	int statuses[2] = { -1, -1 }, lifeline[2] = { -1, -1 };
	pid_t self = getpid();
	sigset_t taken, before;

	sigemptyset(&taken);
	sigaddset(&taken, SIGCHLD);
	for (size_t i = 0; i < ARRAY_SIZE(passed_on); i++)
		sigaddset(&taken, passed_on[i]);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &taken, &before);

	int signals = signalfd(-1, &taken, SFD_CLOEXEC);
	bool ready = signals >= 0 && !pipe2(statuses, O_CLOEXEC) && !pipe2(lifeline, O_CLOEXEC);
	pid_t worker = ready ? fork() : -1;

	if (worker > 0) {
		close(statuses[1]);
		close(lifeline[0]);
		run_front(worker, signals, statuses[0]);
	}
	close_unless_missing(signals);
	close_unless_missing(statuses[0]);
	close_unless_missing(lifeline[1]);
	if (worker) {
		close_unless_missing(statuses[1]);
		close_unless_missing(lifeline[0]);
	} else {
		front = self;
		status_fd = statuses[1];
		lifeline_fd = lifeline[0];
		die_with_front(lifeline_fd);
	}
	sigprocmask(SIG_SETMASK, &before, NULL);
}

pid_t front_pid(void)
{
	return front;
}

/* The directory has a link from each thread's, beside its own two. */
static bool has_other_threads(void)
{
	struct stat tasks;

	return stat("/proc/self/task", &tasks) || tasks.st_nlink > 3;
}

void front_release(int status)
{
	if (!front || !has_other_threads())
		return;
	/* Not every stream: a blocked thread may hold the lock of one that it is reading. */
	fflush(stdout);
	fcntl(lifeline_fd, F_SETFL, 0);
	for (size_t i = 0; i < ARRAY_SIZE(passed_on); i++)
		signal(passed_on[i], SIG_IGN);
	setsid();

	int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);

	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (dup2(nothing, fd) < 0)
			close(fd);
	if (chdir("/") || write(status_fd, &status, sizeof(status)) < 0)
		error_debug("cannot let the front go: %s", strerror(errno));
}
