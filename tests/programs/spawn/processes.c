/*
 * processes idle COUNT        starts so many processes that do nothing
 * processes churn COUNT EACH  at each line, runs so many brief processes of EACH threads
 */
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

		for (long i = 0; i < count; i++)
			run_brief_process(argc > 3 ? number(argv[3]) : 0);
		printf("%.0f\n", microseconds() - began);
		fflush(stdout);
	}
	return 0;
}
