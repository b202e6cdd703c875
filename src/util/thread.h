/* Threads of our own, which leave signals to the main one. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

/* False where none can be had, as on the machines that threadtop is meant for. */
bool thread_start(pthread_t *thread, const char *name, size_t stack_bytes, void *(*run)(void *),
		  void *argument);
