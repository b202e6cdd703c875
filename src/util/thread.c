#include "util/thread.h"

#include <signal.h>

bool thread_start(pthread_t *thread, const char *name, size_t stack_bytes, void *(*run)(void *),
		  void *argument)
{
	pthread_attr_t attributes;
	sigset_t blocked, before;

	sigfillset(&blocked);
	/* A fault that is blocked kills at once, without the handler that restores the terminal. */
	sigdelset(&blocked, SIGSEGV);
	sigdelset(&blocked, SIGBUS);
	sigdelset(&blocked, SIGFPE);
	sigdelset(&blocked, SIGILL);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, stack_bytes);

	pthread_sigmask(SIG_SETMASK, &blocked, &before);
	bool started = !pthread_create(thread, &attributes, run, argument);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	pthread_attr_destroy(&attributes);
	if (started)
		pthread_setname_np(*thread, name);
	return started;
}
