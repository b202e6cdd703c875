/* Makes creations slow for ever, in the way that its argument names. */
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "common.h"

static pthread_mutex_t pool_lock = PTHREAD_MUTEX_INITIALIZER;

static void *spin(void *argument)
{
	for (;;)
		__asm__ volatile("");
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

/* Stacks of 64 MB are more than glibc caches, so each is mapped anew. */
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
		run_task(64 << 10);
		pthread_mutex_unlock(&pool_lock);
	}
	return argument;
}

static void start_helpers(int count, void *(*routine)(void *))
{
	for (pthread_t thread; count > 0; count--)
		MUST_CREATE(&thread, stack_of(64), routine);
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
	size_t stack_kilobytes = 64 << 10;

	await_go();
	if (!strcmp(cause, "cpu")) {
		stay_on_one_cpu();
		start_helpers(8, spin);
		/* The new thread, of the usual priority, then takes the CPU from its creator. */
		stack_kilobytes = 64;
		setpriority(PRIO_PROCESS, 0, 3);
	} else {
		/* On a busy machine, waiting for a CPU would otherwise outweigh any other cause. */
		setpriority(PRIO_PROCESS, 0, -15);
	}
	if (!strcmp(cause, "memory") && mlockall(MCL_FUTURE))
		err(1, "mlockall");
	if (!strcmp(cause, "lock") || !strcmp(cause, "pool"))
		start_helpers(1, churn_mappings);
	if (!strcmp(cause, "pool")) {
		start_helpers(8, submit);
		park(NULL);
	}
	for (;;)
		run_task(stack_kilobytes);
}
