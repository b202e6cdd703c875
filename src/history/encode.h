/* Turns snapshots into frames, each of which holds what has changed since the one before. */
#pragma once

#include "model/table.h"

typedef VEC(uint8_t) byte_vec;

/* The threads of one process at an earlier instant. */
struct earlier_threads {
	uint64_t process_id, time_ns;
	const struct thread_list *list;
};

struct frame_contents {
	const struct table *table;
	bool key;
	const struct hash *with_threads; /* the ids of processes whose threads are stored */
	const struct earlier_threads *earlier;
	size_t earlier_count;
};

struct encoder;

/* With `masked`, likely secrets in command lines are left out. See history.proto for `id_base`. */
struct encoder *encoder_new(bool masked, uint64_t id_base);
void encoder_free(struct encoder *encoder);
/* Replaces what `out` holds. The first frame must be a key frame. */
void encoder_write(struct encoder *encoder, const struct frame_contents *contents, byte_vec *out);
