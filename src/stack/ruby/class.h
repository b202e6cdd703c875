/* The names of classes and modules. */
#pragma once

#include "stack/ruby/vm.h"

/* The string that names it, or 0. */
uint64_t ruby_class_path(const struct ruby_vm *vm, uint64_t class);

/*
 * What goes before the name of a method that this class owns: "Cart#", or "Cart." for a singleton
 * method; "" where the class has no lasting name.
 */
void ruby_class_prefix(const struct ruby_vm *vm, uint64_t class, char *out, size_t size);
