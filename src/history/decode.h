/* Applies frames, one after another from a key frame, and gives snapshots of where they lead. */
#pragma once

#include "history/encode.h"

struct decoder;

/* The stacks of sites in its snapshots last as long as it does. */
struct decoder *decoder_new(void);
void decoder_free(struct decoder *decoder);

/* False for a frame that cannot be read; the next must then be a key frame. */
bool decoder_read(struct decoder *decoder, const uint8_t *frame, size_t size, bool key);
/* With one reference. A process whose threads were not kept has an empty list, if it had one. */
struct table *decoder_snapshot(struct decoder *decoder);

/* Threads that the last frame holds, or that it gave of the time before it. */
struct stored_threads {
	const struct process *process;
	uint64_t wall_ns;
	const struct thread_list *list;
};

typedef void stored_threads_fn(void *context, const struct stored_threads *threads);
void decoder_each_threads(struct decoder *decoder, stored_threads_fn *visit, void *context);
