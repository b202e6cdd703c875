/*
 * Twenty threads: 12 blocked in one function, 5 asleep in another, one spinning, one in
 * epoll_wait (which any signal or stop would interrupt), and the main one reading its input.
 * At each line it prints how many calls have returned early.
 */
#include <stdatomic.h>
#include <sys/epoll.h>

#include "common.h"

static atomic_int started, interrupted;
static int never[2];

static KEEP void block_on_pipe(void)
{
	for (char byte; read(never[0], &byte, 1) < 0;)
		interrupted++;
}

static KEEP void sleep_long(void)
{
	while (nanosleep(&(struct timespec){ .tv_sec = 3600 }, NULL))
		interrupted++;
}

static KEEP void poll_nothing(void)
{
	struct epoll_event event;

	for (int set = epoll_create1(0); epoll_wait(set, &event, 1, -1) < 0;)
		interrupted++;
}

static KEEP void spin(void)
{
	for (;;)
		STAY();
}

static void *run(void *work)
{
	started++;
	((void (*)(void))work)();
	STAY();
	return NULL;
}

static void start(int count, void (*work)(void), const char *name)
{
	for (pthread_t thread; count--;) {
		check(pthread_create(&thread, NULL, run, (void *)work), name);
		pthread_setname_np(thread, name);
	}
}

int main(void)
{
	if (pipe(never))
		return 1;
	start(12, block_on_pipe, "blocked");
	start(5, sleep_long, "asleep");
	start(1, poll_nothing, "polling");
	start(1, spin, "spinning");
	while (started < 19)
		usleep(1000);
	say("ready");
	while (getchar() == '\n') {
		printf("%d\n", interrupted);
		fflush(stdout);
	}
	return 0;
}
