/* Two threads take two mutexes in opposite orders. Any process of its user may read it. */
#include <pthread.h>
#include <stdio.h>
#include <sys/prctl.h>

static pthread_mutex_t locks[2] = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER };
static pthread_barrier_t all_hold;

static void *cross(void *first)
{
	pthread_mutex_t *second = &locks[first == locks];

	pthread_setname_np(pthread_self(), first == locks ? "pays" : "ships");
	pthread_mutex_lock(first);
	pthread_barrier_wait(&all_hold);
	pthread_mutex_lock(second); /* waits */
	return NULL;
}

int main(void)
{
	pthread_t thread;

	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	pthread_barrier_init(&all_hold, NULL, 3);
	for (int i = 0; i < 2; i++)
		pthread_create(&thread, NULL, cross, &locks[i]);
	pthread_barrier_wait(&all_hold);
	puts("ready");
	fflush(stdout);
	return getchar();
}
