/*
 * Twenty threads that stay where they are: 12 wait for orders, 7 sleep in a timer, and the main
 * one reads its input. It prints "ready", forks an idle child for each line, and ends at the end.
 * Its arguments name the first order threads.
 */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

enum {
	ORDERS = 12,
	TIMERS = 7,
};

static pthread_barrier_t started;

static __attribute__((noipa)) void await_order(void)
{
	for (;;)
		pause();
}

static __attribute__((noipa)) void await_tick(void)
{
	for (;;)
		sleep(1000);
}

static void *take_orders(void *name)
{
	pthread_setname_np(pthread_self(), name);
	pthread_barrier_wait(&started);
	await_order();
	return NULL;
}

static void *keep_time(void *name)
{
	pthread_setname_np(pthread_self(), name);
	pthread_barrier_wait(&started);
	await_tick();
	return NULL;
}

static __attribute__((noipa)) void idle_in_child(void)
{
	for (;;)
		pause();
}

int main(int argc, char **argv)
{
	pthread_t thread;

	pthread_barrier_init(&started, NULL, ORDERS + TIMERS + 1);
	for (int i = 1; i <= ORDERS; i++)
		pthread_create(&thread, NULL, take_orders, i < argc ? argv[i] : "orders");
	for (int i = 0; i < TIMERS; i++)
		pthread_create(&thread, NULL, keep_time, "timer");
	pthread_barrier_wait(&started);
	puts("ready");
	fflush(stdout);
	for (int c; (c = getchar()) != EOF;)
		if (c == '\n' && !fork())
			idle_in_child();
	return 0;
}
