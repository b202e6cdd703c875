/*
 * spawner NAME RATE [KEPT]: under that name, keeps KEPT idle threads and creates RATE short ones a
 * second, three in four from one line and the rest from another. Each line of its input is a
 * number of threads to create at once, "lock" to make creations slow, or "exec".
 */
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#define APART __attribute__((noipa))

static pthread_attr_t attributes;

static void *run_job(void *unused)
{
	prctl(PR_SET_NAME, "job");
	return unused;
}

static void *run_flush(void *unused)
{
	prctl(PR_SET_NAME, "flush");
	return unused;
}

static void *idle(void *unused)
{
	pause();
	return unused;
}

static APART void dispatch(void)
{
	pthread_t thread;

	if (pthread_create(&thread, &attributes, run_job, NULL) || pthread_join(thread, NULL))
		exit(1);
}

static APART void flush_log(void)
{
	pthread_t thread;

	if (pthread_create(&thread, &attributes, run_flush, NULL) || pthread_join(thread, NULL))
		exit(1);
}

static APART void serve(long count)
{
	static unsigned int turn;

	while (count-- > 0)
		(++turn % 4 ? dispatch : flush_log)();
}

/* A stack too large for the C library to keep is mapped, and so populated, each time. */
static void slow_down(void)
{
	if (pthread_attr_setstacksize(&attributes, 48 << 20) || mlockall(MCL_FUTURE))
		exit(1);
}

int main(int argc, char **argv)
{
	long rate = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
	char line[32] = "";
	pthread_t thread;

	prctl(PR_SET_NAME, argv[1]);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 256 << 10);
	for (long kept = argc > 3 ? strtol(argv[3], NULL, 10) : 0; kept > 0; kept--)
		pthread_create(&thread, &attributes, idle, NULL);
	do {
		if (!strcmp(line, "lock\n"))
			slow_down();
		if (!strcmp(line, "exec\n"))
			execv(argv[0], argv);
		serve(strtol(line, NULL, 10));
		puts("ready");
		fflush(stdout);
		while (!poll(&input, 1, rate ? 50 : -1))
			serve(rate / 20);
	} while (fgets(line, sizeof(line), stdin));
	return 0;
}
