/*
 * Finds a thread's PyThreadState from its thread pointer, which gives its pthread_t and so Python's
 * id for it; and tells BPF how to do the same. The owner fills in the first four fields.
 */
#pragma once

#include "bpf/python_abi.h"
#include "stack/python/object.h"
#include "util/vec.h"

enum {
	PYTHON_MOST_THREADS = 1 << 17,
};

struct python_interp {
	uint64_t address, gil;
};

typedef VEC(struct python_interp) python_interp_vec;
typedef VEC(uint64_t) python_state_vec;

struct python_threads {
	/*
	 * Two views of one memory. Thread states and frames are read anew for each sample, through
	 * `heap`. What changes seldom is read through `lasting`, whose pages serve a whole round.
	 */
	struct python_heap *heap, *lasting;
	struct python_roots roots;
	uint64_t pthread_offset; /* see target_pthread_offset() */

	/* Where threads keep a pointer to their own state, seen from the thread pointer. */
	int64_t slots[ABI_PYTHON_SLOTS];
	unsigned slot_searches;

	/* Each list is made when it is first needed in a round. */
	python_interp_vec interps;
	python_state_vec states;
	struct hash by_pointer; /* the states, for where the slots do not tell */
	bool has_interps, has_states;
};

void python_threads_free(struct python_threads *threads);
/* Starts a round: the lists are made again. */
void python_threads_forget(struct python_threads *threads);

/* The newest first, and the main one last. */
const python_interp_vec *python_interps(struct python_threads *threads);
/* 0 until it has been made. */
uint64_t python_main_interp(struct python_threads *threads);
/* Those of all interpreters. */
const python_state_vec *python_states(struct python_threads *threads);

/* 0 for a thread that Python does not know. */
uint64_t python_thread_find(struct python_threads *threads, uint64_t thread_pointer);
uint64_t python_thread_top_frame(struct python_heap *heap, uint64_t state);
/* The pthread_t of the thread that a state belongs to; 0 where that is not sure. */
uint64_t python_thread_id(struct python_threads *threads, uint64_t state);
/* The address of the GIL that this thread uses, or 0. */
uint64_t python_thread_gil(struct python_threads *threads, uint64_t state);

/* Always gives a plan that can be used. False while a better one may be had later. */
bool python_threads_plan(struct python_threads *threads, struct abi_python_plan *plan);
