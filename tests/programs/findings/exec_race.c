/*
 * One thread creates and joins while another calls exec, as many times as the argument says.
 * A byte goes to the output before each creation, and another after each that succeeded.
 */
#include <errno.h>

#include "common.h"

static void mark(const char *byte)
{
	if (write(STDOUT_FILENO, byte, 1) != 1)
		err(1, "write");
}

static void *create_for_ever(void *argument)
{
	for (pthread_t thread;;) {
		mark("?");
		if (pthread_create(&thread, NULL, return_at_once, NULL)) {
			mark("F");
			continue;
		}
		mark("+");
		pthread_join(thread, NULL);
	}
	return argument;
}

int main(int argc, char **argv)
{
	long left = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
	pthread_t thread;
	char next[24];

	if (!left)
		return 0;
	MUST_CREATE(&thread, NULL, create_for_ever);
	usleep(2000);
	snprintf(next, sizeof(next), "%ld", left - 1);
	execl(argv[0], argv[0], next, NULL);
	err(1, "exec");
}
