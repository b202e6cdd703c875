/* Ruby's threads, each known by the address of its rb_thread_t, and the lock that they share. */
#pragma once

#include "stack/ruby/vm.h"

/* The Ruby thread that a native thread is running, or 0. */
uint64_t ruby_thread_find(const struct ruby_vm *vm, uint64_t thread_pointer);
/* The main ractor's threads in turn: the first after 0, and 0 after the last. May never end. */
uint64_t ruby_thread_next(const struct ruby_vm *vm, uint64_t thread);

/* The execution context of the fiber that it is in. */
uint64_t ruby_thread_ec(const struct ruby_vm *vm, uint64_t thread);
/* That of its native thread; 0 if it has none, as when parked by the M:N scheduler. */
uint64_t ruby_thread_pointer(const struct ruby_vm *vm, uint64_t thread);
/* Thread#name, interned; or NULL. */
const char *ruby_thread_name(const struct ruby_vm *vm, uint64_t thread);

bool ruby_thread_holds_gvl(const struct ruby_vm *vm, uint64_t thread);
bool ruby_thread_awaits_gvl(const struct ruby_vm *vm, uint64_t thread);
