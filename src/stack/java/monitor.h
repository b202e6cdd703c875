/*
 * HotSpot's ObjectMonitor, which an object gets once a thread has to wait for it or calls wait().
 * It lies outside the heap, so its address is stable while anyone waits. Nothing is kept.
 */
#pragma once

#include "stack/java/threads.h"

/* The object that is locked, or 0. */
uint64_t java_monitor_object(const struct java_heap *heap, uint64_t monitor);
/* The JavaThread that owns it, or 0. This may have to read every thread. */
uint64_t java_monitor_owner(struct java_threads *threads, uint64_t monitor);
