/* prelude PROGRAM ARG...: at a line of input, creates one thread and at once becomes PROGRAM. */
#include "common.h"

static KEEP void *prepare(void *argument)
{
	return argument;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc < 2)
		return 2;
	say("ready");
	await_line();
	check(pthread_create(&thread, NULL, prepare, NULL), "pthread_create");
	pthread_join(thread, NULL);
	execv(argv[1], argv + 1);
	return 1;
}
