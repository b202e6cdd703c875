/* Runs through the vDSO, the PLT, callbacks and signal handlers, never resting. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>

#include "park.h"

static char from[4096], to[4096];

FRAME void ask_time(void)
{
	struct timespec now;

	for (int i = 0; i < 100; i++)
		sink = clock_gettime(CLOCK_MONOTONIC, &now);
}

FRAME void copy(void)
{
	for (int i = 0; i < 200; i++)
		sink = (long)memcpy(to, from, (i * 37 + (sink & 1)) % sizeof(to));
}

FRAME int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

FRAME void sort(void)
{
	int numbers[100];

	for (int i = 0; i < 100; i++)
		numbers[i] = i * 7919 % 101;
	qsort(numbers, 100, sizeof(int), compare);
	sink = numbers[0];
}

FRAME void handler(int number)
{
	ask_time();
	sink = number;
}

FRAME void send_signal(void)
{
	sink = raise(SIGUSR1);
}

int main(void)
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = SA_RESTART };

	sigfillset(&action.sa_mask);
	sigaction(SIGUSR1, &action, NULL);
	sigaction(SIGALRM, &action, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 170 }, { 0, 170 } }, NULL);
	for (int round = 0;; round |= 1) {
		ask_time();
		copy();
		sort();
		send_signal();
		if (!round)
			say("ready");
	}
}
