/* Instruction sequences: the compiled form of one method, block, class body or file. */
#pragma once

#include "stack/ruby/vm.h"

/* The address of its rb_iseq_constant_body, which the rest take; 0 if it is no iseq. */
uint64_t ruby_iseq_body(const struct ruby_vm *vm, uint64_t iseq);
/* The same for the iseq in a ruby_pack_code(). */
uint64_t ruby_iseq_body_of_code(const struct ruby_vm *vm, uint64_t code);

bool ruby_iseq_path(const struct ruby_vm *vm, uint64_t body, char *out, size_t size);
/* How many words into its code a ruby_pack_code() stands. */
uint64_t ruby_iseq_position(const struct ruby_vm *vm, uint64_t body, uint64_t code);
/* The line that a ruby_pack_code() stands at, or 0. */
uint32_t ruby_iseq_line(const struct ruby_vm *vm, uint64_t body, uint64_t code);
/* "block in Cart#add". `owner` is the class of the method that it is in, or 0. */
bool ruby_iseq_label(const struct ruby_vm *vm, uint64_t body, uint64_t owner, char *out,
		     size_t size);

/*
 * Whether it is a rescue or ensure clause, which this Ruby counts as part of the frame around it.
 */
bool ruby_iseq_is_clause(const struct ruby_vm *vm, uint64_t body);
/* Whether it is a method of the core that this Ruby presents as if it were written in C. */
bool ruby_iseq_is_like_c(const struct ruby_vm *vm, uint64_t body);
