/*
 * Finds a thread's PyThreadState from its thread pointer, which on x86-64 is its pthread_t and so
 * Python's id for it; and tells BPF how to do the same. The owner fills in the first two fields.
 */
#pragma once

#include "bpf/python_abi.h"
#include "stack/python/object.h"

enum {
	PYTHON_MOST_THREADS = 1 << 17,
};

struct python_threads {
	struct python_heap *heap;
	uint64_t runtime;

	/* Where threads keep a pointer to their own state, seen from the thread pointer. */
	int64_t slots[ABI_PYTHON_SLOTS];
	unsigned slot_searches;

	struct hash by_id; /* from the interpreters' lists, for where the slots do not tell */
	bool listed;	   /* whether `by_id` is up to date; the owner clears it */
};

void python_threads_free(struct python_threads *threads);

/* 0 until it has been made. */
uint64_t python_main_interp(struct python_threads *threads);

/* 0 for a thread that Python does not know. */
uint64_t python_thread_find(struct python_threads *threads, uint64_t thread_pointer);
uint64_t python_thread_top_frame(struct python_threads *threads, uint64_t state);
/* The address of the GIL that this thread uses, or 0. */
uint64_t python_thread_gil(struct python_threads *threads, uint64_t state);

/* Always gives a plan that can be used. False while a better one may be had later. */
bool python_threads_plan(struct python_threads *threads, struct abi_python_plan *plan);
