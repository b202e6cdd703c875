/* 20 threads: 12 blocked in one function, 5 asleep in another, 1 spinning, and 2 that wait. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define APART __attribute__((noipa))

static pthread_barrier_t started;
static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;
static volatile int forever = 1;

static APART void take_stock(void)
{
	while (forever)
		pthread_mutex_lock(&held);
}

static APART void take_nap(void)
{
	while (forever)
		sleep(1000);
}

static APART void burn(void)
{
	while (forever)
		;
}

static APART void watch(void)
{
	while (forever)
		pause();
}

#define THREAD(name, work)                                                                         \
	static void *name(void *unused)                                                            \
	{                                                                                          \
		pthread_barrier_wait(&started);                                                    \
		work();                                                                            \
		return unused;                                                                     \
	}

THREAD(checkout, take_stock)
THREAD(timer, take_nap)
THREAD(spinner, burn)
THREAD(warden, watch)

static void start(void *(*function)(void *), const char *prefix, int count)
{
	for (int i = 1; i <= count; i++) {
		pthread_t thread;
		char name[32];

		if (pthread_create(&thread, NULL, function, NULL))
			exit(1);
		snprintf(name, sizeof(name), "%s-%d", prefix, i);
		pthread_setname_np(thread, name);
	}
}

int main(void)
{
	if (nice(19) < 0)
		return 1;
	pthread_mutex_lock(&held);
	pthread_barrier_init(&started, NULL, 20);
	start(checkout, "pool", 12);
	start(timer, "timer", 5);
	start(spinner, "spin", 1);
	start(warden, "warden", 1);
	pthread_barrier_wait(&started);
	puts("ready");
	fflush(stdout);
	while (getchar() != EOF)
		;
	return 0;
}
