/*
 * One CRuby virtual machine in another process, and how to find it with no symbols: a stripped
 * libruby exports none that help. Before Ruby 3 the machine itself stands where a ractor does.
 * The caller owns the structure and `memory`.
 */
#pragma once

#include "object/arch.h"
#include "stack/prefetch.h"
#include "stack/ruby/layout.h"

enum {
	/* From the thread pointer to its table of TLS blocks. On aarch64 this is glibc's only. */
	RUBY_TCB_DTV = ARCH_IS_X86_64 ? 8 : 0,
};

struct ruby_range {
	uint64_t start, size;
};

struct ruby_vm {
	struct memory *memory;
	struct prefetch *prefetch; /* tried first; or NULL */
	const struct ruby_layout *layout;
	uint64_t pthread_offset;     /* see target_pthread_offset() */
	struct ruby_range data, bss; /* the interpreter's sections */
	uint64_t current_ec;	     /* as in struct ruby_plan */

	/* Each is 0 until it has been found. */
	uint64_t address;
	uint64_t tls_module, tls_offset; /* as in struct ruby_plan */
	uint64_t ractor_threads;	 /* where in a ractor its list of threads starts */
	uint64_t symbols;		 /* the variable that holds the names of all IDs */
	uint64_t shapes;

	/* Whether these parts of the layout have passed their checks. */
	bool knows_classes, knows_gvl;
};

/* The layout that most likely fits a version such as "3.4.1"; NULL for an unknown series. */
const struct ruby_layout *ruby_layout_for(const char *version);

/* Looks for whatever is still missing, as it is while Ruby starts. True if nothing is. */
bool ruby_vm_discover(struct ruby_vm *vm);
/* Whether both neighbours of the head of a doubly linked list point back at it. */
bool ruby_is_list(const struct ruby_vm *vm, uint64_t head);
/* Whether it has been torn down, or its process has ended. */
bool ruby_vm_is_gone(const struct ruby_vm *vm);

static inline bool ruby_vm_has_threads(const struct ruby_vm *vm)
{
	return (vm->tls_module || vm->current_ec) && vm->ractor_threads;
}

/* Where in a ractor the layout's offsets of the GVL count from. */
static inline uint64_t ruby_vm_gvl_base(const struct ruby_vm *vm)
{
	return vm->current_ec ? 0 : vm->ractor_threads;
}

static inline bool ruby_read(const struct ruby_vm *vm, uint64_t address, void *out, size_t size)
{
	return prefetch_read(vm->prefetch, address, out, size) ||
	       memory_read(vm->memory, address, out, size);
}

static inline uint64_t ruby_word(const struct ruby_vm *vm, uint64_t address)
{
	uint64_t word;

	return ruby_read(vm, address, &word, sizeof(word)) ? word : 0;
}

static inline uint32_t ruby_u32(const struct ruby_vm *vm, uint64_t address)
{
	uint32_t word;

	return ruby_read(vm, address, &word, sizeof(word)) ? word : 0;
}

/* Rules out nil, small integers and their like without a read. */
static inline bool ruby_is_pointer(uint64_t value)
{
	return value % 8 == 0 && value >= 0x10000 && value >> 48 == 0;
}
