/* Makes creations slow, in the way that its argument names. */
#include <sched.h>
#include <sys/mman.h>

#include "common.h"

/* More than glibc caches, so that each such stack is mapped anew. */
#define UNCACHED_KILOBYTES (41 << 10)

static pthread_mutex_t pool_lock = PTHREAD_MUTEX_INITIALIZER;

/* So that whatever else runs on the machine has no say in who waits for a CPU. */
static void jump_the_queue(void)
{
	sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 1 });
}

static double seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

static void *compute_in_bursts(void *argument)
{
	jump_the_queue();
	while (!usleep(300))
		for (double end = seconds() + 0.002; seconds() < end;)
			continue;
	return argument;
}

static void *churn_mappings(void *argument)
{
	for (const size_t size = 128 << 20;;) {
		void *area = mmap(NULL, size, PROT_READ | PROT_WRITE,
				  MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

		munmap(area, size);
	}
	return argument;
}

static KEEP void run_task(size_t stack_kilobytes)
{
	pthread_t thread;

	MUST_CREATE(&thread, stack_of(stack_kilobytes), return_at_once); /* slow */
	pthread_join(thread, NULL);
}

static KEEP void *submit(void *argument)
{
	for (;;) {
		pthread_mutex_lock(&pool_lock);
		run_task(UNCACHED_KILOBYTES);
		usleep(2000);
		pthread_mutex_unlock(&pool_lock);
	}
	return argument;
}

static void start_helpers(int count, void *(*routine)(void *))
{
	for (pthread_t thread; count > 0; count--)
		MUST_CREATE(&thread, stack_of(64), routine);
}

/* With no guard between them the kernel makes one mapping of them all. */
static void start_touching_stacks(int count)
{
	pthread_attr_t attributes = *stack_of(16 << 10);

	pthread_attr_setguardsize(&attributes, 0);
	if (mlockall(MCL_FUTURE))
		err(1, "mlockall");
	for (pthread_t thread; count > 0; count--)
		MUST_CREATE(&thread, &attributes, park);
}

static void stay_on_one_cpu(void)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
}

int main(int argc, char **argv)
{
	const char *cause = argc == 2 ? argv[1] : "";

	await_go();
	if (!strcmp(cause, "cpu")) {
		stay_on_one_cpu();
		start_helpers(1, compute_in_bursts);
		for (;;)
			run_task(64);
	}
	if (!strcmp(cause, "touching")) {
		start_touching_stacks(12);
		park(NULL);
	}
	if (strcmp(cause, "memory") != 0)
		start_helpers(1, churn_mappings);
	else if (mlockall(MCL_FUTURE))
		err(1, "mlockall");
	if (!strcmp(cause, "pool")) {
		start_helpers(8, submit);
		park(NULL);
	}
	jump_the_queue();
	while (!usleep(10000))
		run_task(UNCACHED_KILOBYTES);
}
