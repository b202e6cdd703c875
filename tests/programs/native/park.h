/* What the programs for native stacks share. */
#pragma once

#include <stdio.h>
#include <unistd.h>

/* A function that stays a frame of its own, under its own name. */
#ifdef __clang__
#define FRAME static __attribute__((noinline, unused))
#else
#define FRAME static __attribute__((noipa, unused))
#endif

/* Written after a call, it keeps that from becoming a jump. */
static volatile long sink;

FRAME void park(void)
{
	for (;;)
		pause();
}

static inline void say(const char *line)
{
	puts(line);
	fflush(stdout);
}
