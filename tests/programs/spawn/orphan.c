/*
 * At a line of input the main thread exits, and leaves a second that creates and joins a thread
 * each millisecond.
 */
#include "common.h"

static void *run_job(void *argument)
{
	return argument;
}

static KEEP void *carry_on(void *main_thread)
{
	pthread_join(*(pthread_t *)main_thread, NULL);
	say("alone");
	for (pthread_t thread;; usleep(1000)) {
		check(pthread_create(&thread, NULL, run_job, NULL), "pthread_create");
		pthread_join(thread, NULL);
	}
	return NULL;
}

int main(void)
{
	static pthread_t self, other;

	self = pthread_self();
	check(pthread_create(&other, NULL, carry_on, &self), "pthread_create");
	say("ready");
	await_line();
	pthread_exit(NULL);
}
