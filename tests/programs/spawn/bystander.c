/*
 * bystander: forks four times a second, and says "blocked" whenever a fork has lasted a second. The
 * second is counted in short sleeps, so that a pause of the whole guest does not pass for one.
 */
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/wait.h>

#include "common.h"

static atomic_int sleeps;
static atomic_bool forking;

static void *keep_time(void *unused)
{
	static const char blocked[] = "blocked\n";

	for (;; usleep(50000))
		if (forking && ++sleeps == 20 && write(1, blocked, sizeof(blocked) - 1) < 0)
			return NULL;
}

int main(void)
{
	pthread_t timer;

	check(pthread_create(&timer, NULL, keep_time, NULL), "pthread_create");
	say("ready");
	for (;; usleep(250000)) {
		sleeps = 0;
		forking = true;
		if (!fork())
			_exit(0);
		forking = false;
		wait(NULL);
	}
}
