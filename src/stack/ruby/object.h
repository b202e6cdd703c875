/* Strings, arrays and symbols in Ruby's heap. Each takes any value, and gives 0 for a wrong one. */
#pragma once

#include "stack/ruby/vm.h"

/* An object's first word, which holds its type. */
uint64_t ruby_flags(const struct ruby_vm *vm, uint64_t value);
bool ruby_has_type(const struct ruby_vm *vm, uint64_t value, unsigned type);
bool ruby_is_imemo(const struct ruby_vm *vm, uint64_t value, unsigned subtype);

/* What does not fit is cut. */
bool ruby_string(const struct ruby_vm *vm, uint64_t value, char *out, size_t size);
/* For short texts. */
bool ruby_string_equals(const struct ruby_vm *vm, uint64_t value, const char *text);

uint64_t ruby_array_at(const struct ruby_vm *vm, uint64_t value, uint64_t index);

/* The string that names an ID. */
uint64_t ruby_symbol(const struct ruby_vm *vm, uint64_t id);
uint64_t ruby_symbol_in(const struct ruby_vm *vm, uint64_t table, uint64_t id);
