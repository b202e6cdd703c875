#include "ui/signals.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/macros.h"

static void note_signal(int number);
static void crash(int number);
static void stall(int number);

static struct {
	int number;
	unsigned int news;
	void (*handler)(int number);
	struct sigaction before;
} caught[] = {
	{ .number = SIGINT, .handler = note_signal, .news = SIGNAL_QUIT },
	{ .number = SIGTERM, .handler = note_signal, .news = SIGNAL_QUIT },
	{ .number = SIGHUP, .handler = note_signal, .news = SIGNAL_QUIT },
	{ .number = SIGQUIT, .handler = note_signal, .news = SIGNAL_QUIT },
	{ .number = SIGTSTP, .handler = note_signal, .news = SIGNAL_SUSPEND },
	{ .number = SIGCONT, .handler = note_signal, .news = SIGNAL_CONTINUE },
	{ .number = SIGWINCH, .handler = note_signal, .news = SIGNAL_RESIZE },
	{ .number = SIGPIPE, .handler = note_signal },
	{ .number = SIGALRM, .handler = stall },
	{ .number = SIGSEGV, .handler = crash },
	{ .number = SIGBUS, .handler = crash },
	{ .number = SIGABRT, .handler = crash },
	{ .number = SIGFPE, .handler = crash },
	{ .number = SIGILL, .handler = crash },
};

static atomic_uint pending;
static sigset_t noted, mask_before;
static void (*crash_callback)(void), (*stall_callback)(void);

static size_t index_of(int number)
{
	size_t i = 0;

	while (caught[i].number != number)
		i++;
	return i;
}

static void note_signal(int number)
{
	unsigned int news = caught[index_of(number)].news;

	if (!(atomic_fetch_or(&pending, news) & SIGNAL_QUIT) && news == SIGNAL_QUIT)
		alarm(1);
}

static void stall(int number UNUSED)
{
	int cause = errno;

	stall_callback();
	errno = cause;
}

static void crash(int number)
{
	crash_callback();
	sigaction(number, &caught[index_of(number)].before, NULL);
	raise(number);
}

/* Without a stack of its own, the handler could not run after an overflow. */
static void provide_crash_stack(void)
{
	static char memory[64 * 1024];
	stack_t present, ours = { .ss_sp = memory, .ss_size = sizeof(memory) };

	if (!sigaltstack(NULL, &present) && (present.ss_flags & SS_DISABLE))
		sigaltstack(&ours, NULL);
}

void signals_catch(void (*on_crash)(void), void (*on_stall)(void))
{
	crash_callback = on_crash;
	stall_callback = on_stall;
	pending = 0;
	provide_crash_stack();
	sigemptyset(&noted);
	for (size_t i = 0; i < ARRAY_SIZE(caught); i++) {
		struct sigaction action = { .sa_handler = caught[i].handler,
					    .sa_flags = SA_RESTART | SA_ONSTACK };

		sigaction(caught[i].number, &action, &caught[i].before);
		if (caught[i].handler != crash)
			sigaddset(&noted, caught[i].number);
	}
	pthread_sigmask(SIG_UNBLOCK, &noted, &mask_before);
}

void signals_release(void)
{
	alarm(0);
	pthread_sigmask(SIG_SETMASK, &mask_before, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(caught); i++)
		sigaction(caught[i].number, &caught[i].before, NULL);
}

unsigned int signals_wait(struct pollfd *fds, nfds_t count, uint64_t deadline_ns)
{
	struct timespec timeout = clock_time_left(deadline_ns);
	sigset_t usual;

	for (nfds_t i = 0; i < count; i++)
		fds[i].revents = 0;
	pthread_sigmask(SIG_BLOCK, &noted, &usual);
	if (!pending)
		ppoll(fds, count, deadline_ns ? &timeout : NULL, &usual);
	pthread_sigmask(SIG_SETMASK, &usual, NULL);
	return atomic_exchange(&pending, 0);
}

unsigned int signals_stop(void)
{
	struct sigaction ours, plain = { .sa_handler = SIG_DFL };

	sigaction(SIGTSTP, &plain, &ours);
	raise(SIGTSTP);
	sigaction(SIGTSTP, &ours, NULL);
	return atomic_exchange(&pending, 0);
}
