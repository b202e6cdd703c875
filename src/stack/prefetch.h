/*
 * Reads one thread's scattered records with one system call. A thread that wakes is usually found
 * where it was, so the ranges that were read for it last time are fetched together beforehand.
 * What they do not hold is read as usual, and is fetched next time. The owner fills in `memory`.
 */
#pragma once

#include "probe/sample.h"
#include "proc/memory.h"
#include "util/hash.h"
#include "util/vec.h"

enum {
	PREFETCH_MOST_RANGES = 16,
};

struct prefetch {
	struct memory *memory;

	struct hash by_thread;
	struct prefetch_history *history; /* of the thread that the pieces are of */
	struct memory_piece pieces[PREFETCH_MOST_RANGES];
	size_t piece_count, latest;
	VEC(uint8_t) bytes;

	bool active;
	const struct raw_sample *sample;
};

void prefetch_free(struct prefetch *prefetch);

/*
 * For a thread that stands still. What was just fetched for it in the same `round` serves again.
 * `sample` may be NULL; if not, its copy of the stack serves too.
 */
void prefetch_begin(struct prefetch *prefetch, uint64_t thread_pointer, uint64_t round,
		    const struct raw_sample *sample);
void prefetch_end(struct prefetch *prefetch);

/* False if those bytes are not at hand, as always outside begin and end. Takes NULL. */
bool prefetch_read(struct prefetch *prefetch, uint64_t address, void *out, size_t size);
