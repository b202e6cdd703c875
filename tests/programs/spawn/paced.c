/*
 * paced COUNT [mlock]
 *
 * At a line of input, creates threads a millisecond apart, and prints the median time that
 * pthread_create took, in microseconds. With "mlock", each new stack is locked in memory.
 */
#include <errno.h>
#include <sys/mman.h>

#include "common.h"

static void *run_job(void *argument)
{
	return argument;
}

static int by_value(const void *left, const void *right)
{
	return (*(const double *)left > *(const double *)right) -
	       (*(const double *)left < *(const double *)right);
}

int main(int argc, char **argv)
{
	long count = number(argv[1]);
	double *taken = calloc(count, sizeof(*taken));
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	if (argc > 2) {
		check(mlockall(MCL_FUTURE) ? errno : 0, "mlockall");
		/* Larger than glibc's cache of stacks, so that each is mapped afresh. */
		pthread_attr_setstacksize(&attributes, 48 << 20);
	}
	say("ready");
	await_line();
	for (long i = 0; i < count; i++) {
		pthread_t thread;
		double began = microseconds();

		check(pthread_create(&thread, &attributes, run_job, NULL), "pthread_create");
		taken[i] = microseconds() - began;
		pthread_join(thread, NULL);
		usleep(1000);
	}
	qsort(taken, count, sizeof(*taken), by_value);
	printf("%.1f\n", taken[count / 2]);
	fflush(stdout);
	free(taken);
	await_line();
	return 0;
}
