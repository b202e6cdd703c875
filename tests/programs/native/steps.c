/* Waits in a new place for each line of input, and starts a thread from the second. */
#include <pthread.h>

#include "park.h"

FRAME void *run_job(void *unused)
{
	park();
	return unused;
}

FRAME void first(void)
{
	say("ready");
	sink = getchar();
}

FRAME void second(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, run_job, NULL);
	say("second");
	sink = getchar(); /* line: second */
}

int main(void)
{
	first();
	second();
	return 0;
}
