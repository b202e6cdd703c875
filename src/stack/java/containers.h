/*
 * Lists virtual threads. The JVM itself has no list of them: the class library keeps each in a set
 * of its ThreadContainer, unless the program runs with -Djdk.trackAllThreads=false.
 */
#pragma once

#include "stack/java/threads.h"
#include "util/vec.h"

typedef VEC(uint64_t) java_object_vec;

/* Zeroed, with `threads` set. It holds only classes, which the boot loader never unloads. */
struct java_containers {
	const struct java_threads *threads;
	uint64_t newest_class; /* at the last search for these: */
	uint64_t registry_class, root_class, virtual_class;
};

/* Appends at most `most` java.lang.VirtualThreads, mounted ones too, in the order of memory. */
void java_containers_list(struct java_containers *containers, size_t most, java_object_vec *found);
