/* Waits under inlined recursion, in glibc's read(), whose part for threaded programs is split. */
#include <pthread.h>

#include "park.h"

static void *nothing(void *argument)
{
	return argument;
}

static inline void descend(long depth)
{
	char byte;

	if (depth)
		descend(depth - 1); /* line: again */
	else
		sink = read(0, &byte, 1); /* line: wait */
	sink++;
}

int main(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, nothing, NULL) || pthread_join(thread, NULL))
		return 1;
	say("in");
	sink = 2;
	descend(sink);
	return 0;
}
