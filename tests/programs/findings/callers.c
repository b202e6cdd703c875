/* Creates and joins as many threads as its argument says: three of four here, the rest there. */
#include "common.h"

static KEEP void *serve_request(void *argument)
{
	return argument;
}

static KEEP void often(void)
{
	pthread_t thread;

	MUST_CREATE(&thread, stack_of(256), serve_request); /* often */
	pthread_join(thread, NULL);
}

static KEEP void seldom(void)
{
	pthread_t thread;

	MUST_CREATE(&thread, stack_of(256), serve_request); /* seldom */
	pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
	long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0;

	if (argc > 2) {
		pthread_setname_np(pthread_self(), argv[2]);
		await_go();
	}
	for (long i = 0; i < count; i++) {
		if (i % 4)
			often();
		else
			seldom();
	}
	if (argc > 2)
		await_go();
}
