/* Creates and joins threads for ever. */
#include <pthread.h>

#include "park.h"

FRAME void *nothing(void *argument)
{
	return argument;
}

FRAME void create(void)
{
	pthread_t thread;

	if (!pthread_create(&thread, NULL, nothing, NULL))
		sink = pthread_join(thread, NULL);
}

int main(void)
{
	say("ready");
	for (;;)
		create();
}
