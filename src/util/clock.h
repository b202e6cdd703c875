/* Time in nanoseconds. Every `_ns` instant in the program is on the monotonic clock, as in BPF. */
#pragma once

#include <stdint.h>
#include <time.h>

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)

/* The instant of something that is not going to happen. */
#define NEVER UINT64_MAX

/* 0 where the clock cannot be read, as for a process that has gone. */
static inline uint64_t clock_read(clockid_t clock)
{
	struct timespec now;

	return clock_gettime(clock, &now) ? 0 : now.tv_sec * NS_PER_S + now.tv_nsec;
}

static inline uint64_t clock_now(void)
{
	return clock_read(CLOCK_MONOTONIC);
}

static inline struct timespec clock_timespec(uint64_t ns)
{
	return (struct timespec){ (time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S) };
}

/* How long it is until an instant; nothing once it has passed. */
static inline struct timespec clock_time_left(uint64_t instant_ns)
{
	uint64_t now = clock_now();

	return clock_timespec(instant_ns > now ? instant_ns - now : 0);
}

/* Nanoseconds since 1970 at a monotonic instant. */
static inline uint64_t clock_to_wall(uint64_t instant_ns)
{
	return instant_ns + clock_read(CLOCK_REALTIME) - clock_now();
}
