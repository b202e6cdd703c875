/*
 * gauged COUNT
 *
 * At each line of input, creates and joins so many threads as fast as it can, from two callers.
 * After each hundred it does like work that no tracer hooks, and so gauges how fast the machine is
 * just then: it maps a page, and hands a turn to a standing thread and back. Prints both times.
 */
#include <semaphore.h>
#include <sys/mman.h>

#include "common.h"

enum {
	BLOCK = 100,
};

static sem_t there, back;

static KEEP void *run_job(void *argument)
{
	return argument;
}

static KEEP void often(void)
{
	pthread_t thread;

	check(pthread_create(&thread, NULL, run_job, NULL), "often");
	pthread_join(thread, NULL);
}

static KEEP void seldom(void)
{
	pthread_t thread;

	check(pthread_create(&thread, NULL, run_job, NULL), "seldom");
	pthread_join(thread, NULL);
}

static void *answer(void *argument)
{
	while (!sem_wait(&there))
		sem_post(&back);
	return argument;
}

static double time_creations(void)
{
	double began = microseconds();

	for (int i = 0; i < BLOCK; i++) {
		if (i % 4 == 3)
			seldom();
		else
			often();
	}
	return microseconds() - began;
}

static double time_gauge(void)
{
	double began = microseconds();

	for (int i = 0; i < BLOCK; i++) {
		char *page = mmap(NULL, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		*page = 1;
		munmap(page, 1);
		sem_post(&there);
		sem_wait(&back);
	}
	return microseconds() - began;
}

int main(int argc, char **argv)
{
	long count = argc > 1 ? number(argv[1]) : 0;
	pthread_t standing;

	sem_init(&there, 0, 0);
	sem_init(&back, 0, 0);
	check(pthread_create(&standing, NULL, answer, NULL), "standing");
	say("ready");
	while (getchar() == '\n') {
		double creating = 0, gauging = 0;

		for (long done = 0; done < count; done += BLOCK) {
			creating += time_creations();
			gauging += time_gauge();
		}
		printf("%.0f %.0f\n", creating, gauging);
		fflush(stdout);
	}
	return 0;
}
