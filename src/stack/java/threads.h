/*
 * The JVM's list of threads: which JavaThread is a thread of the kernel's, and what it is called.
 */
#pragma once

#include "stack/java/heap.h"
#include "util/hash.h"

/* Zeroed, then java_threads_open(). */
struct java_threads {
	const struct java_heap *heap;
	uint32_t name_field, owner_field; /* of java.lang.Thread */
	struct hash by_tid;
};

void java_threads_open(struct java_threads *threads, const struct java_heap *heap);
void java_threads_close(struct java_threads *threads);

/* Each takes the id that the thread has in its own PID namespace. */

/* The address of the JavaThread; 0 for a thread that runs no Java, such as a collector's. */
uint64_t java_threads_find(struct java_threads *threads, pid_t tid);
/* Its java.lang.Thread, or 0. */
uint64_t java_threads_object(struct java_threads *threads, pid_t tid);
/* Interned, or NULL. */
const char *java_threads_name(struct java_threads *threads, pid_t tid);
