#include "cli/gather.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/progress.h"
#include "format/bounds.h"
#include "format/child.h"
#include "util/clock.h"
#include "util/i18n.h"
#include "util/intern.h"

/* For logging in before the recording, and for finding names after it. */
#define GRACE_NS (90 * NS_PER_S)

static void start_host(struct host *host, const char *command)
{
	const char *argv[] = { "ssh", "-T", "--", host->name, command, NULL };
	int input[2];

	host->output = child_buffer(&host->failure);
	host->messages = child_buffer(&host->failure);
	if (host->output < 0 || host->messages < 0)
		return;
	if (pipe2(input, O_CLOEXEC)) {
		error_set_errno(&host->failure, _("cannot run %s"), argv[0]);
		return;
	}

	pid_t pid = child_start(argv, (int[]){ input[0], host->output, host->messages },
				&host->failure);

	host->ssh = MAX(pid, 0);
	host->stop = input[1];
	fcntl(host->stop, F_SETFL, O_NONBLOCK);
	close(input[0]);
}

static bool is_listed(const struct gathering *gathering, const char *name)
{
	for (size_t i = 0; i < gathering->hosts.count; i++)
		if (gathering->hosts.at[i].name == name)
			return true;
	return false;
}

static void start_hosts(struct gathering *gathering, const struct options *options)
{
	for (size_t i = 0; i < options->hosts.count; i++) {
		struct host host = { .name = intern(options->hosts.at[i]), .stop = -1 };

		if (is_listed(gathering, host.name))
			continue;
		start_host(&host, gathering->remote->command);
		if (host.ssh)
			host.unsent = gathering->remote->size;
		vec_push(&gathering->hosts, host);
	}
}

static void give_up(struct host *host, const char *cause)
{
	kill(host->ssh, SIGKILL);
	child_wait(host->ssh);
	host->ssh = 0;
	error_set(&host->failure, "%s", cause);
}

static bool is_overfull(int fd)
{
	struct stat status;

	return !fstat(fd, &status) && (size_t)status.st_size > MIB(BOUND_PPROF_MIB);
}

/* Returns whether any is still at work. */
static bool check_hosts(struct gathering *gathering)
{
	bool late = gathering->deadline_ns && clock_now() >= gathering->deadline_ns, busy = false;

	vec_each(host, &gathering->hosts) {
		if (!host->ssh || waitpid(host->ssh, NULL, WNOHANG))
			host->ssh = 0;
		else if (late)
			give_up(host, _("it had not answered when the wait ended"));
		else if (is_overfull(host->output) || is_overfull(host->messages))
			give_up(host, _("it sent more than any profile holds"));
		else
			busy = true;
	}
	return busy;
}

/* As much of the program as ssh takes without waiting. */
static void push(struct host *host, const struct remote *remote)
{
	ssize_t sent =
		write(host->stop, remote->program + remote->size - host->unsent, host->unsent);

	if (sent >= 0)
		host->unsent -= sent;
	else if (errno != EAGAIN)
		host->unsent = 0;
}

/* A host that gets only a part of the program removes it, and ends. */
static void ask_to_stop(struct host *host)
{
	if (host->unsent) {
		close(host->stop);
		host->stop = -1;
		host->unsent = 0;
	} else if (host->ssh && write(host->stop, "\n", 1) < 0) {
		error_debug("%s: ssh takes no more input", host->name);
	}
}

/* The first signal asks each host for what it has; a second Ctrl-C stops waiting for that. */
static void take_signal(struct gathering *gathering)
{
	struct signalfd_siginfo info;

	if (read(gathering->signals, &info, sizeof(info)) <= 0 || info.ssi_signo == SIGCHLD)
		return;
	gathering->terminated |= info.ssi_signo != SIGINT;
	if (gathering->stopped_ns) {
		/* timeout(1) and sudo deliver one signal twice. */
		if (info.ssi_signo != SIGHUP && clock_now() - gathering->stopped_ns > NS_PER_S)
			gathering->deadline_ns = clock_now();
		return;
	}
	gathering->stopped_ns = clock_now();
	gathering->deadline_ns = clock_now() + GRACE_NS;
	progress_clear();
	error_warn(_("fetching what the hosts have so far; interrupt again to stop waiting"));
	vec_each(host, &gathering->hosts)
		ask_to_stop(host);
}

static void wait_for_hosts(struct gathering *gathering)
{
	size_t count = gathering->hosts.count;
	struct host *hosts = gathering->hosts.at;
	struct pollfd *ready = xcalloc(count + 1, sizeof(*ready));

	ready[count] = (struct pollfd){ .fd = gathering->signals, .events = POLLIN };
	while (check_hosts(gathering)) {
		for (size_t i = 0; i < count; i++)
			ready[i] = (struct pollfd){ .fd = hosts[i].unsent ? hosts[i].stop : -1,
						    .events = POLLOUT };

		bool woken = poll(ready, count + 1, PROGRESS_STEP_NS / NS_PER_MS) > 0;

		for (size_t i = 0; i < count; i++)
			if (ready[i].revents)
				push(&hosts[i], gathering->remote);
		if (woken && ready[count].revents)
			take_signal(gathering);
		if (!gathering->stopped_ns)
			progress_show(clock_now() - gathering->started_ns, gathering->duration_ns);
	}
	progress_clear();
	free(ready);
}

void gather_explain_silence(struct host *host, const char *otherwise)
{
	char *words = child_last_words(host->messages);

	if (strstr(words, "sudo") && !getenv("THREADTOP_REMOTE"))
		error_set(&host->failure, _("%s (here, set THREADTOP_REMOTE='sudo -n threadtop')"),
			  words);
	else
		error_set(&host->failure, "%s", *words ? words : otherwise);
	free(words);
}

bool gather_run(struct gathering *gathering, const struct options *options, struct error *err)
{
	sigset_t caught, before;

	sigemptyset(&caught);
	sigaddset(&caught, SIGINT);
	sigaddset(&caught, SIGTERM);
	sigaddset(&caught, SIGHUP);
	sigaddset(&caught, SIGCHLD);
	gathering->signals = signalfd(-1, &caught, SFD_CLOEXEC);
	if (gathering->signals < 0)
		return error_set_errno(err, _("cannot wait for signals"));
	gathering->started_ns = clock_now();
	if (gathering->duration_ns)
		gathering->deadline_ns = clock_now() + gathering->duration_ns + GRACE_NS;
	sigprocmask(SIG_BLOCK, &caught, &before);
	start_hosts(gathering, options);
	wait_for_hosts(gathering);
	sigprocmask(SIG_SETMASK, &before, NULL);
	close(gathering->signals);
	return true;
}

void gather_free(struct gathering *gathering)
{
	vec_each(host, &gathering->hosts) {
		int fds[] = { host->stop, host->output, host->messages };

		for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
			if (fds[i] >= 0)
				close(fds[i]);
	}
	vec_free(&gathering->hosts);
}
