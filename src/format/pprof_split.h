/*
 * Splits a pprof message, still encoded, into its samples and the rest. protobuf-c decodes a whole
 * message at once, into many times its size; apart, the samples can be decoded one at a time.
 * The caller owns the struct, and what is decoded belongs to a scratch space.
 */
#pragma once

#include "format/input.h"
#include "format/pprof.pb-c.h"
#include "util/vec.h"

/* A zeroed one is empty. */
struct pprof_split {
	VEC(uint8_t) tables;
	VEC(uint8_t) samples;
	size_t next_sample;
	struct pprof_scratch {
		struct arena arena;
		uint64_t small[512]; /* enough for most samples, and reused */
		size_t used;
	} table_space, sample_space;
};

/* Reads on to the end, or until `most` bytes of the content have been read. */
bool pprof_split_read(struct pprof_split *split, struct input *input, size_t most);
/* All but the samples, of what has been read so far. NULL on failure. */
const Pprof__Profile *pprof_split_tables(struct pprof_split *split, struct input *input);
/* It holds until the next call. NULL after the last, and on failure. */
const Pprof__Sample *pprof_split_next_sample(struct pprof_split *split, struct input *input);
void pprof_split_free(struct pprof_split *split);

/* Returns false. */
bool pprof_fail_damaged(struct input *input);
