/* On "storm" it creates and joins 1,500 threads; on "deadlock" two threads take two locks
 * crosswise. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER, stock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both;

static void *nothing(void *argument)
{
	return argument;
}

static __attribute__((noinline)) void storm(void)
{
	pthread_t thread;

	for (int i = 0; i < 1500; i++)
		if (!pthread_create(&thread, NULL, nothing, NULL)) /* storms */
			pthread_join(thread, NULL);
	puts("calm");
}

static void *pay(void *argument)
{
	pthread_setname_np(pthread_self(), "pay");
	pthread_mutex_lock(&ledger);
	pthread_barrier_wait(&both);
	pthread_mutex_lock(&stock); /* pay waits */
	return argument;
}

static void *ship(void *argument)
{
	pthread_setname_np(pthread_self(), "ship");
	pthread_mutex_lock(&stock);
	pthread_barrier_wait(&both);
	pthread_mutex_lock(&ledger); /* ship waits */
	return argument;
}

int main(void)
{
	char line[32];
	pthread_t thread;

	setlinebuf(stdout);
	pthread_barrier_init(&both, NULL, 2);
	puts("ready");
	while (fgets(line, sizeof(line), stdin)) {
		if (!strcmp(line, "storm\n")) {
			storm();
		} else {
			pthread_create(&thread, NULL, pay, NULL);
			pthread_create(&thread, NULL, ship, NULL);
		}
	}
	return 0;
}
