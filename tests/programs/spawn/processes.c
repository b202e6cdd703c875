/*
 * processes idle COUNT        starts so many processes that do nothing
 * processes calls COUNT       at each line, prints the microseconds that so many system calls take
 * processes churn COUNT EACH  at each line, runs so many brief processes of EACH threads
 */
#include <sys/syscall.h>
#include <sys/wait.h>

#include "common.h"

static void *run_job(void *argument)
{
	return argument;
}

static void run_brief_process(long threads)
{
	if (fork()) {
		wait(NULL);
		return;
	}
	for (pthread_t thread; threads--;) {
		check(pthread_create(&thread, NULL, run_job, NULL), "pthread_create");
		pthread_join(thread, NULL);
	}
	_exit(0);
}

int main(int argc, char **argv)
{
	long count = number(argv[2]);

	for (long i = 0; !strcmp(argv[1], "idle") && i < count; i++)
		if (!fork())
			return pause();
	say("ready");
	while (getchar() == '\n') {
		double began = microseconds();

		for (long i = 0; i < count; i++) {
			if (argc > 3)
				run_brief_process(number(argv[3]));
			else
				syscall(SYS_getppid);
		}
		printf("%.0f\n", microseconds() - began);
		fflush(stdout);
	}
	return 0;
}
