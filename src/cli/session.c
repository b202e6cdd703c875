#include "cli/session.h"

#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>

#include "cli/launch.h"
#include "cli/privilege.h"
#include "proc/cgroup.h"
#include "util/clock.h"
#include "util/i18n.h"

struct session {
	struct monitor *monitor;
	struct launch launch;
	char *cgroup;
	VEC(const char *) told; /* the notices printed so far */
};

static _Atomic uint64_t interrupted_ns;

/*
 * The first signal asks for an orderly end, which a stalled reader can hold up; so a later one
 * ends the program. Not one that follows at once: timeout(1) and sudo deliver theirs twice.
 */
static void on_interrupt(int number)
{
	uint64_t now = clock_now();

	if (!interrupted_ns) {
		interrupted_ns = now;
	} else if (number != SIGHUP && now - interrupted_ns > NS_PER_S) {
		signal(number, SIG_DFL);
		raise(number);
	}
}

/* It only has to end the wait in ppoll(). */
static void on_child(UNUSED int number)
{
}

static void catch_signal(int number, void (*handler)(int))
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = SA_RESTART | SA_NOCLDSTOP };
	struct sigaction before;

	/* Under nohup a lost terminal must change nothing. */
	if (number != SIGHUP || sigaction(number, NULL, &before) || before.sa_handler != SIG_IGN)
		sigaction(number, &action, NULL);
}

static struct monitor *open_monitor(const struct session *session, const struct options *options,
				    struct session_needs needs, struct error *err)
{
	const struct settings *settings = &options->settings;
	struct monitor_options wanted = {
		.scope = {
			.pids = options->scope.pids.at,
			.pid_count = options->scope.pids.count,
			.comm = options->scope.comm,
			.cgroup = session->cgroup,
			.children = options->scope.children,
			.held = session->launch.pid,
			.held_program = session->launch.program,
		},
		.refresh_ns = settings->refresh_ns,
		.window_ns = settings->window_ns,
		.sample_interval_ns = settings->sample_interval_ns,
		.budget_percent = settings->budget_percent,
		.counting = needs.spawns,
		.latency = needs.spawns && settings->latency,
		.stacks = settings->profiler_enabled,
		.events = needs.events,
		.all_details = needs.all_details,
		.allow_reduced = needs.allow_reduced,
	};

	return monitor_open(&wanted, err);
}

/* What a program will read on our standard output must not be mixed with COMMAND's. */
static enum launch_mode choose_mode(const struct options *options, bool screen)
{
	bool for_program = options->json || options->prometheus;

	if (screen)
		return LAUNCH_DETACHED;
	if (options->output)
		for_program = (for_program || options->command == COMMAND_PROFILE) &&
			      !strcmp(options->output, "-");
	return for_program ? LAUNCH_TO_STDERR : LAUNCH_SHARED;
}

static bool prepare_scope(struct session *session, const struct options *options, bool screen,
			  struct error *err)
{
	const struct scope_options *scope = &options->scope;

	if (scope->command)
		return launch_prepare(&session->launch, scope->command,
				      choose_mode(options, screen), err);
	if (!scope->cgroup)
		return true;
	session->cgroup = cgroup_resolve(scope->cgroup, err);
	return session->cgroup;
}

struct session *session_open(const struct options *options, struct session_needs needs,
			     struct error *err)
{
	struct session *session = xcalloc(1, sizeof(*session));

	catch_signal(SIGCHLD, on_child);
	if (prepare_scope(session, options, needs.screen, err)) {
		if (options->scope.command)
			privilege_drop(options);
		if (!needs.screen) {
			catch_signal(SIGINT, on_interrupt);
			catch_signal(SIGTERM, on_interrupt);
			catch_signal(SIGHUP, on_interrupt);
		}
		session->monitor = open_monitor(session, options, needs, err);
	}
	if (session->monitor)
		return session;
	session_close(session, 0);
	return NULL;
}

struct monitor *session_monitor(const struct session *session)
{
	return session->monitor;
}

struct source *session_source(const struct session *session)
{
	return monitor_source(session->monitor);
}

void session_settle(struct session *session)
{
	monitor_settle(session->monitor);
}

const char *session_command_output(const struct session *session)
{
	return session->launch.output;
}

pid_t session_command_pid(const struct session *session)
{
	return session->launch.pid;
}

bool session_start(struct session *session, struct error *err)
{
	return launch_release(&session->launch, err);
}

static void tell_notices(struct session *session)
{
	const struct table *table = monitor_lock(session->monitor);
	size_t first_new = session->told.count;

	if (table->sight == SIGHT_PROC && !session->told.count)
		vec_push(&session->told, _("without privilege only net growth is seen; run it with "
					   "sudo for exact counts, latency and sites"));
	vec_each(notice, &table->notices) {
		bool told = false;

		vec_each(earlier, &session->told)
			told |= *earlier == *notice;
		if (!told)
			vec_push(&session->told, *notice);
	}
	monitor_unlock(session->monitor);
	for (size_t i = first_new; i < session->told.count; i++)
		error_warn("%s", session->told.at[i]);
}

static unsigned int own_news(const struct session *session, uint64_t deadline_ns)
{
	return (interrupted_ns ? SESSION_INTERRUPTED : 0) |
	       (launch_has_ended(&session->launch) ? SESSION_ENDED : 0) |
	       (deadline_ns && clock_now() >= deadline_ns ? SESSION_TIMEOUT : 0);
}

/* Signals are held back between the look at what they set and the wait, so that none is missed. */
static void sleep_until_news(const struct session *session, uint64_t deadline_ns)
{
	struct pollfd monitor = { .fd = monitor_fd(session->monitor), .events = POLLIN };
	struct timespec timeout = clock_time_left(deadline_ns);
	sigset_t all, none, before;

	sigfillset(&all);
	sigemptyset(&none);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	if (!own_news(session, deadline_ns))
		ppoll(&monitor, 1, deadline_ns ? &timeout : NULL, &none);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

unsigned int session_wait(struct session *session, uint64_t deadline_ns)
{
	unsigned int news = 0;

	while (!news) {
		sleep_until_news(session, deadline_ns);
		news = monitor_dispatch(session->monitor) | own_news(session, deadline_ns);
	}
	/* The monitor hears of COMMAND's exit before its status can be had. */
	if (news & MONITOR_ENDED && !session->launch.pid)
		news |= SESSION_ENDED;
	if (news & ~MONITOR_EVENTS)
		tell_notices(session);
	return news;
}

int session_close(struct session *session, int status)
{
	if (session->monitor)
		monitor_close(session->monitor);

	int command_status = launch_finish(&session->launch);

	vec_free(&session->told);
	free(session->cgroup);
	free(session);
	return status ? status : command_status;
}
