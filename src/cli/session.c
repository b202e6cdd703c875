#include "cli/session.h"

#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "cli/front.h"
#include "cli/launch.h"
#include "cli/privilege.h"
#include "monitor/monitor.h"
#include "proc/cgroup.h"
#include "util/clock.h"
#include "util/i18n.h"

/* After this long, start-up says what it is waiting for. */
#define QUIET_START_NS (2 * NS_PER_S)
/* With -p the screen waits so long for the probes, so that what it shows is timed from the start.
 */
#define FIRST_FRAME_NS (500 * NS_PER_MS)
/* A signal ends the program within a second, even while a large debug file is being loaded. */
#define NAMES_AFTER_SIGNAL_NS (600 * NS_PER_MS)
#define INTERRUPT_CHECK_NS (100 * NS_PER_MS)

struct session {
	struct monitor *monitor;
	bool on_screen, names_pids;
	struct launch launch;
	char *cgroup;
	VEC(const char *) told; /* the notices printed so far */
};

static _Atomic uint64_t interrupted_ns;

void session_note_interrupt(int number)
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
			.names = options->scope.comms.at,
			.name_count = options->scope.comms.count,
			.cgroup = session->cgroup,
			.children = options->scope.children,
			.held = session->launch.pid,
			.held_program = session->launch.program,
		},
		.refresh_ns = settings->refresh_ns,
		.window_ns = settings->window_ns,
		.sample_interval_ns = settings->sample_interval_ns,
		.budget_percent = settings->budget_percent,
		.idle_rules = settings->tree.idle_rules,
		.front = front_pid(),
		.looks = needs.looks,
		.thorough = needs.thorough,
		.counting = needs.spawns,
		.latency = needs.spawns && settings->latency,
		.stacks = settings->profiler_enabled,
		.events = needs.events,
		.all_details = needs.all_details,
		.needs_bpf = needs.needs_bpf,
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

	session->on_screen = needs.screen;
	session->names_pids = options->scope.pids.count;
	catch_signal(SIGCHLD, on_child);
	if (prepare_scope(session, options, needs.screen, err)) {
		if (options->scope.command)
			privilege_drop(options);
		if (!needs.screen) {
			catch_signal(SIGINT, session_note_interrupt);
			catch_signal(SIGTERM, session_note_interrupt);
			catch_signal(SIGHUP, session_note_interrupt);
		}
		session->monitor = open_monitor(session, options, needs, err);
	}
	if (session->monitor)
		return session;
	session_close(session, 0);
	return NULL;
}

struct source *session_source(const struct session *session)
{
	return monitor_source(session->monitor);
}

const char *session_command_output(const struct session *session)
{
	return session->launch.output;
}

pid_t session_command_pid(const struct session *session)
{
	return session->launch.pid;
}

void session_await_probes(struct session *session)
{
	uint64_t quiet_until_ns = clock_now() + QUIET_START_NS;
	const char *awaited, *told = NULL;

	while (!interrupted_ns && (awaited = monitor_await_start(
					   session->monitor, clock_now() + INTERRUPT_CHECK_NS))) {
		if (awaited != told && clock_now() >= quiet_until_ns && isatty(STDERR_FILENO))
			error_warn("%s", told = awaited);
	}
}

bool session_start(struct session *session, struct error *err)
{
	if (!session->on_screen || session->launch.pid)
		session_await_probes(session);
	else if (session->names_pids)
		monitor_await_start(session->monitor, clock_now() + FIRST_FRAME_NS);
	return launch_release(&session->launch, err);
}

static void tell_once(struct session *session, const char *line)
{
	vec_each(earlier, &session->told)
		if (*earlier == line)
			return;
	vec_push(&session->told, line);
	error_warn("%s", line);
}

static void tell_notices(struct session *session)
{
	const struct table *table = source_snapshot(session_source(session));

	vec_each(notice, &table->notices)
		tell_once(session, *notice);
	table_release(table);
}

static bool is_too_late_for_names(void)
{
	return interrupted_ns && clock_now() - interrupted_ns > NAMES_AFTER_SIGNAL_NS;
}

void session_settle(struct session *session)
{
	monitor_settle(session->monitor, is_too_late_for_names);
	tell_notices(session);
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
	struct pollfd monitor = { .fd = source_fd(session_source(session)), .events = POLLIN };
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
		news = source_dispatch(session_source(session)) | own_news(session, deadline_ns);
	}
	/* The monitor hears of COMMAND's exit before its status can be had. */
	if (news & SOURCE_ENDED && !session->launch.pid)
		news |= SESSION_ENDED;
	if (news & ~SOURCE_EVENTS)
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
