/*
 * At each line, prints what a system call costs, in steps of a chain of multiplications. The two
 * are timed in turns of a fraction of a millisecond, so that the machine's drift cancels.
 */
#include <sys/syscall.h>

#include "common.h"

enum {
	TURNS = 1001,
	CALLS = 1000,
	STEPS = 100000
};

static double time_call(void)
{
	double began = microseconds();

	for (int i = 0; i < CALLS; i++)
		syscall(SYS_getppid);
	return (microseconds() - began) / CALLS;
}

static double time_step(void)
{
	double began = microseconds();
	unsigned long value = 3;

	for (int i = 0; i < STEPS; i++) {
		value *= value;
		__asm__ volatile("" : "+r"(value));
	}
	return (microseconds() - began) / STEPS;
}

static int compare(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

int main(void)
{
	static double ratios[TURNS];

	say("ready");
	while (getchar() == '\n') {
		for (int i = 0; i < TURNS; i++)
			ratios[i] = time_call() / time_step();
		qsort(ratios, TURNS, sizeof(*ratios), compare);
		printf("%.3f\n", ratios[TURNS / 2]);
		fflush(stdout);
	}
	return 0;
}
