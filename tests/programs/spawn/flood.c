/*
 * flood COUNT [wait]
 *
 * Creates and joins threads as fast as it can: three of every four from one caller, and the fourth
 * from another with a frame of the same size. With "wait", it does so at each line of input.
 */
#include "common.h"

static KEEP void *run_job(void *argument)
{
	return argument;
}

static KEEP void often(void)
{
	pthread_t thread;

	check(pthread_create(&thread, NULL, run_job, NULL), "often"); /* often creates */
	pthread_join(thread, NULL);
}

static KEEP void seldom(void)
{
	pthread_t thread;

	check(pthread_create(&thread, NULL, run_job, NULL), "seldom"); /* seldom creates */
	pthread_join(thread, NULL);
}

static KEEP void flood(long count)
{
	for (long i = 0; i < count; i++) {
		if (i % 4 == 3)
			seldom();
		else
			often();
	}
}

int main(int argc, char **argv)
{
	if (argc < 3) {
		flood(number(argv[1]));
		return 0;
	}
	say("ready");
	while (getchar() == '\n') {
		double began = microseconds();

		flood(number(argv[1]));
		printf("%.0f\n", microseconds() - began);
		fflush(stdout);
	}
	return 0;
}
