/*
 * sleepers COUNT DEPTH [PERIOD_MS]
 *
 * Parks threads under so many frames. With a period, each wakes that often and goes back to sleep.
 */
#include <stdatomic.h>

#include "common.h"

static atomic_long parked;
static long period_ms = 3600 * 1000L;

static KEEP void descend(long depth) // NOLINT(misc-no-recursion)
{
	if (depth > 1) {
		descend(depth - 1);
		STAY();
		return;
	}
	parked++;
	while (period_ms)
		nanosleep(&(struct timespec){ period_ms / 1000, period_ms % 1000 * 1000000 }, NULL);
}

static void *run(void *depth)
{
	descend((long)depth);
	return NULL;
}

int main(int argc, char **argv)
{
	long count = number(argv[1]);
	pthread_attr_t attributes;
	pthread_t thread;

	if (argc > 3)
		period_ms = number(argv[3]);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 64 << 10);
	for (long i = 0; i < count; i++)
		check(pthread_create(&thread, &attributes, run, (void *)number(argv[2])), "create");
	while (parked < count)
		usleep(1000);
	say("ready");
	await_line();
	return 0;
}
