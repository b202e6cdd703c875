/* A software event of perf_event_open(2), and the ring that it writes its records to. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct perf_ring {
	int fd;
	struct perf_event_mmap_page *page; /* the records follow it */
	size_t size;			   /* of the records */
};

/* Returns a descriptor, or -1 with errno set. It fills in the type and size of `event`. */
int perf_open(struct perf_event_attr event, pid_t tid, int cpu);
/* Takes `fd` over, which may be -1. `size` is a power of two. False, with errno set, on failure. */
bool perf_ring_map(struct perf_ring *ring, int fd, size_t size);
void perf_ring_close(struct perf_ring *ring);

/* Moves what fits of the oldest record to `out`, its header first. False if the ring is empty. */
bool perf_ring_take(struct perf_ring *ring, void *out, size_t room);
