/*
 * At a line of input, starts sleepers until one is refused, and prints how many it has and the
 * error. At the next it ends.
 */
#include "common.h"

static void *sleep_for_ever(void *argument)
{
	pause();
	return argument;
}

int main(void)
{
	pthread_attr_t attributes;
	pthread_t thread;
	int count = 0, error;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 256 << 10);
	say("ready");
	await_line();
	while (!(error = pthread_create(&thread, &attributes, sleep_for_ever, NULL)))
		count++;
	printf("refused after %d: %s\n", count, strerror(error));
	fflush(stdout);
	await_line();
	return 0;
}
