/* Finds asyncio's tasks in its own registers, and follows what each awaits. */
#pragma once

#include "stack/python/dict.h"
#include "stack/python/parked.h"
#include "stack/python/threads.h"

struct python_tasks {
	struct python_heap *heap;
	struct python_global registry; /* a WeakSet; from 3.14 only of tasks written in Python */
	struct python_hint data_hint, coroutine_hint, name_hint;
	int32_t coroutine_offset; /* in a Task written in C, once one has been seen */
	/* From 3.14, the address of _asyncio's table of offsets. The owner sets it. */
	uint64_t published;
};

void python_tasks_init(struct python_tasks *tasks, struct python_heap *heap);
void python_tasks_list(struct python_tasks *tasks, uint64_t interp, python_waiter_vec *waiters);
