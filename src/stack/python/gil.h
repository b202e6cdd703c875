/* The global interpreter lock, known by its address. From 3.12 each interpreter may have its own.
 */
#pragma once

#include "stack/python/threads.h"

/* The GIL that a thread with these registers is asleep on, or 0. */
uint64_t python_gil_awaited(struct python_threads *threads, const struct abi_registers *registers);
/* The state of the thread that holds it in this round, or 0. */
uint64_t python_gil_holder(struct python_threads *threads, uint64_t gil);
/* The same, from BPF's copy. */
uint64_t python_gil_copied_holder(const struct python_threads *threads,
				  const struct abi_python_gil *copy);
