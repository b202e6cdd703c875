/* What a reader remembers of each process's program image, for the files of this folder. */
#pragma once

#include "probe/sampler.h"
#include "proc/allowance.h"
#include "reader/reader.h"
#include "stack/target.h"

/* A thread as it was last listed and read. */
struct known_thread {
	struct abi_thread listed;
	uint64_t listing; /* the number of the last that met it */
	bool reported;	  /* some tick has held it */
	enum sample_news news;
	const struct thread_reading *reading; /* in the tick that is being made */
	const struct abi_detail *detail;      /* the same: of a thread in state D */

	/* The last reading, if `read_ns` is set. */
	uint64_t read_ns, wait_ns;
	uint64_t switches; /* UINT64_MAX where it was on a CPU, or must be read again */
	bool runnable, with_lines, with_kernel, with_peers;
	pid_t own_tid;
	uint64_t missing_holder; /* the holder that its last reading named, and no thread was */
	struct wait wait;
	char *wait_text; /* which that borrows */
	struct abi_registers registers;
	VEC(const struct location *) stack;
	const char *call;
	uint64_t name_hash;
};

struct image {
	struct image_key key;
	struct target *target; /* NULL until it is needed, and after it has been idle */
	bool maps_stale;
	uint64_t used_ns, listed_ns;
	uint64_t begun; /* the listing for which target_begin() was last called */
	struct hash threads;
	bool moved;	   /* since the last tick of it, a thread has come, gone or run */
	bool parked_stale; /* the same, since its parked stacks were read */
	uint64_t next_parked_ns;
};

struct reader {
	const struct reader_setup *setup;
	struct walker *walker;
	struct sampler *sampler; /* loaded at first use, so that the table comes up sooner */
	struct hash images;	 /* by process id */
	struct allowance peers;	 /* for finding them: thousands may share one pipe */
	uint64_t listings;
};

/* Makes it if need be. NULL if the key is of an image that a later one has replaced. */
struct image *image_get(struct reader *reader, const struct image_key *key);
/* Opens it if need be. */
struct target *image_target(struct reader *reader, struct image *image);
/* The same, ready for the walks of the present listing. */
struct target *image_begin(struct reader *reader, struct image *image);
void image_close_target(struct image *image);
void image_free_thread(void *thread);
void image_free(void *image);
