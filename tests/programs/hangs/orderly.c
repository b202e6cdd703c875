/*
 * Never deadlocks. Three threads take two locks in one order, as fast as they can; two take another
 * two in opposite orders, but with a time limit. For each line of input it prints its rounds.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static pthread_mutex_t outer = PTHREAD_MUTEX_INITIALIZER, inner = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t crossed[2] = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER };
static atomic_long rounds;

static void *in_order(void *unused)
{
	for (;;) {
		pthread_mutex_lock(&outer);
		pthread_mutex_lock(&inner);
		rounds++;
		pthread_mutex_unlock(&outer);
		pthread_mutex_unlock(&inner);
	}
	return unused;
}

static void *cross(void *first)
{
	pthread_mutex_t *second = first == crossed ? crossed + 1 : crossed;
	struct timespec deadline;

	for (;;) {
		pthread_mutex_lock(first);
		usleep(20000);
		clock_gettime(CLOCK_REALTIME, &deadline);
		deadline.tv_sec += 2;
		if (!pthread_mutex_timedlock(second, &deadline))
			pthread_mutex_unlock(second);
		pthread_mutex_unlock(first);
	}
	return NULL;
}

int main(void)
{
	pthread_t thread;

	setlinebuf(stdout);
	for (int i = 0; i < 3; i++)
		pthread_create(&thread, NULL, in_order, NULL);
	for (int i = 0; i < 2; i++)
		pthread_create(&thread, NULL, cross, &crossed[i]);
	puts("ready");
	while (getchar() != EOF)
		printf("%ld\n", rounds);
	return 0;
}
