/*
 * descent COUNT: creates one thread at each depth of a recursion, so each from another stack.
 * Before each it waits for a line, or for the end of input, and after each it says one.
 */
#include "common.h"

static KEEP void *run_job(void *argument)
{
	return argument;
}

static KEEP void descend(long left) /* NOLINT(misc-no-recursion) */
{
	pthread_t thread;

	await_line();
	check(pthread_create(&thread, NULL, run_job, NULL), "pthread_create");
	pthread_join(thread, NULL);
	say("created");
	if (left > 1)
		descend(left - 1);
	STAY();
}

int main(int argc, char **argv)
{
	say("ready");
	descend(argc > 1 ? number(argv[1]) : 1);
	return 0;
}
