/*
 * The threads of each process as the latest ticks left them: what each does, and since when.
 * Thread lists are made from this, and profiles count from it.
 */
#pragma once

#include "monitor/processes.h"

enum {
	THREAD_SLOTS = 2,
};

/* A thread as the kernel and its runtime tell it, before the rules for idleness. */
struct thread_now {
	struct thread thread;
	bool current;	  /* its stack and wait are of the latest tick */
	uint64_t version; /* changes with anything by which a profile labels it */

	/* One for each profile that is being filled, to find the thread's row without a search. */
	struct thread_slot {
		struct sample *row;
		uint64_t version, profile;
	} slots[THREAD_SLOTS];
};

struct threads;

struct threads *threads_new(const struct parts *parts);
void threads_free(struct threads *threads);

/* What to ask a reader about this process. */
struct tick_process threads_ask(const struct tracked *tracked);
void threads_take(struct tracked *tracked, const struct tick *tick,
		  const struct tick_process *part);
/* Each is a struct thread_now, for hash_each(). */
const struct hash *threads_of(const struct tracked *tracked);

/* What a process's threads still lack. */
struct thread_needs {
	bool look;  /* a thread has become a suspect, so its line and its peers are to be read */
	bool names; /* those of a suspect's frames are still being looked up */
};

/* Brings the row's thread list, activities and count of stuck threads up to date. */
struct thread_needs threads_publish(struct threads *threads, struct tracked *tracked);

/* After an exec, or at its end. */
void threads_forget(struct tracked *tracked);
