/* Ruby's threads, each known by the address of its rb_thread_t, and the lock that they share. */
#pragma once

#include "stack/ruby/vm.h"

/* The Ruby thread that a native thread is running, or 0. From Ruby 3; see ruby_index_find(). */
uint64_t ruby_thread_find(const struct ruby_vm *vm, uint64_t thread_pointer);
/* Whether it is a live thread, and that native thread is its own. */
bool ruby_thread_runs_on(const struct ruby_vm *vm, uint64_t thread, uint64_t thread_pointer);

/* Visits each thread of the main ractor once. */
void ruby_threads_each(const struct ruby_vm *vm, void (*visit)(void *context, uint64_t thread),
		       void *context);

/* The execution context of the fiber that it is in. */
uint64_t ruby_thread_ec(const struct ruby_vm *vm, uint64_t thread);
/* That of its native thread; 0 if it has none, as when parked by the M:N scheduler. */
uint64_t ruby_thread_pointer(const struct ruby_vm *vm, uint64_t thread);
/* Thread#name; false if it has none. */
bool ruby_thread_name(const struct ruby_vm *vm, uint64_t thread, char *out, size_t size);
enum ruby_status ruby_thread_status(const struct ruby_vm *vm, uint64_t thread);
/* Whether the timer thread polls a descriptor for it, as for those of the M:N scheduler. */
bool ruby_thread_watches(const struct ruby_vm *vm, uint64_t thread, int *fd, short *events);
/* The `self` of its innermost call. */
uint64_t ruby_thread_receiver(const struct ruby_vm *vm, uint64_t thread);

/* An address that stands for the GVL that this thread uses: each ractor has its own. */
uint64_t ruby_gvl_of(const struct ruby_vm *vm, uint64_t thread);
/* The thread that holds that GVL, or 0. */
uint64_t ruby_gvl_holder(const struct ruby_vm *vm, uint64_t thread);
/* `futex` is the one that it sleeps on, if any. */
bool ruby_thread_awaits_gvl(const struct ruby_vm *vm, uint64_t thread, uint64_t futex);
