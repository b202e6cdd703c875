/* What the programs of this folder share. They speak to their test in lines. */
#pragma once

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))
/* After a call, keeps it from becoming a jump, so that the caller stays on the stack. */
#define STAY() __asm__ volatile("" ::: "memory")

static inline void check(int error, const char *what)
{
	if (!error)
		return;
	fprintf(stderr, "%s: %s\n", what, strerror(error));
	exit(1);
}

static inline double microseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static inline void say(const char *line)
{
	puts(line);
	fflush(stdout);
}

static inline void await_line(void)
{
	for (int c = 0; c != '\n' && c != EOF;)
		c = getchar();
}

static inline long number(const char *text)
{
	return strtol(text, NULL, 10);
}
