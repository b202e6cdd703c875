/*
 * The JVM's list of threads: which JavaThread is a thread of the kernel's, and what it is called.
 */
#pragma once

#include "stack/java/heap.h"
#include "util/hash.h"

/* Zeroed, then java_threads_open(). */
struct java_threads {
	const struct java_heap *heap;
	uint64_t class;			  /* java.lang.Thread */
	uint32_t name_field, owner_field; /* of that class */
	struct hash by_tid;
	uint64_t round;
	bool listed; /* new threads have been looked for in this round */
};

void java_threads_open(struct java_threads *threads, const struct java_heap *heap);
void java_threads_close(struct java_threads *threads);
/* From here on, each thread is checked again before it is used. */
void java_threads_begin(struct java_threads *threads);

/* Each takes the id that the thread has in its own PID namespace. */

/* The address of the JavaThread; 0 for a thread that runs no Java, such as a collector's. */
uint64_t java_threads_find(struct java_threads *threads, pid_t tid);
/* Its java.lang.Thread, or 0. */
uint64_t java_threads_object(struct java_threads *threads, pid_t tid);
/* Valid until the next call of any of these; or NULL. */
const char *java_threads_name(struct java_threads *threads, pid_t tid);

/* Each of these takes the address of a JavaThread. */

/* Its id in its own PID namespace; 0 if no listed thread is at that address. */
pid_t java_threads_tid(struct java_threads *threads, uint64_t thread);
/* Its java.lang.Thread, or 0. */
uint64_t java_threads_object_of(const struct java_threads *threads, uint64_t thread);
/* The virtual thread that is mounted on it, or else its own Thread; 0 before version 19. */
uint64_t java_threads_mounted(const struct java_threads *threads, uint64_t thread);

/* The first JavaThread for which `matches` is true, or 0. */
typedef bool java_thread_match_fn(void *context, uint64_t thread);
uint64_t java_threads_search(const struct java_threads *threads, java_thread_match_fn *matches,
			     void *context);
