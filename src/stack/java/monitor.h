/*
 * HotSpot's ObjectMonitor, which an object gets once a thread has to wait for it or calls wait().
 * It lies outside the heap, so its address is stable while anyone waits. Nothing is kept.
 */
#pragma once

#include "stack/java/containers.h"

/* The object that is locked, or 0. */
uint64_t java_monitor_object(const struct java_heap *heap, uint64_t monitor);
/* The JavaThread that owns it, or 0. This may have to read every thread. */
uint64_t java_monitor_owner(struct java_threads *threads, uint64_t monitor);

/* From 24 a virtual thread can be unmounted while it owns a monitor or waits for one. */

/* Whether it has an owner in a form that such a thread can have. */
bool java_monitor_may_be_virtual(const struct java_vm *vm, uint64_t monitor);
/* Which of these VirtualThreads owns it, or 0. */
uint64_t java_monitor_virtual_owner(const struct java_heap *heap, uint64_t monitor,
				    const java_object_vec *threads);
/* The monitor that an unmounted VirtualThread is blocked on, or 0; by its injected field. */
uint64_t java_monitor_blocking(const struct java_heap *heap, uint64_t thread,
			       uint32_t waiter_field);
