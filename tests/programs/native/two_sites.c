/* For each of two lines of input, starts a thread from a new place. */
#include <pthread.h>

#include "park.h"

FRAME void *run_job(void *unused)
{
	park();
	return unused;
}

int main(void)
{
	pthread_t thread;

	say("ready");
	sink = getchar();
	pthread_create(&thread, NULL, run_job, NULL); /* line: first */
	sink = getchar();
	pthread_create(&thread, NULL, run_job, NULL); /* line: second */
	park();
	return 0;
}
