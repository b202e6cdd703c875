/* What the programs of this folder share. */
#pragma once

#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define KEEP __attribute__((noipa, unused))

static KEEP void *return_at_once(void *argument)
{
	return argument;
}

static KEEP void *park(void *argument)
{
	for (;;)
		pause();
	return argument;
}

static inline const pthread_attr_t *stack_of(size_t kilobytes)
{
	static __thread pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, kilobytes << 10);
	return &attributes;
}

/* A macro, so that the creation belongs to the line that uses it. */
#define MUST_CREATE(thread, attributes, routine)                                                   \
	do {                                                                                       \
		if (pthread_create(thread, attributes, routine, NULL))                             \
			errx(1, "cannot create a thread");                                         \
	} while (0)

/* Says that main() has been reached, and waits for a line. */
static inline void await_go(void)
{
	puts("ready");
	fflush(stdout);
	getchar();
}
