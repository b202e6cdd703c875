#include "stack/ruby/vm.h"

#include <stdlib.h>
#include <string.h>

#include "stack/ruby/class.h"
#include "stack/ruby/object.h"
#include "stack/ruby/thread.h"
#include "util/macros.h"

enum {
	MOST_SCANNED = 1 << 20, /* of a section: libruby's are under 100 KB */
	MOST_TLS_BLOCKS = 256,
	MOST_TLS_OFFSET = 4096,
	MOST_RACTOR_SIZE = 4096,
	MOST_SHAPES_SHIFT = 256,
};

static bool same_series(uint32_t release, uint32_t other)
{
	return release / 100 == other / 100;
}

const struct ruby_layout *ruby_layout_for(const char *version)
{
	const struct ruby_layout *best = NULL;
	uint32_t release = 0;

	for (int part = 0; part < 3; part++) {
		char *end;
		unsigned long number = strtoul(version, &end, 10);

		if (end == version || number > 99 || *end != (part < 2 ? '.' : '\0'))
			return NULL;
		release = release * 100 + number;
		version = end + 1;
	}
	for (size_t i = 0; i < ruby_layout_count; i++)
		if (same_series(ruby_layouts[i].release, release) &&
		    ruby_layouts[i].release <= release)
			best = &ruby_layouts[i];
	return best;
}

/* The address of the first variable in a section whose value passes the test, or 0. */
static uint64_t find_variable(const struct ruby_vm *vm, struct ruby_range section,
			      bool (*test)(const struct ruby_vm *vm, uint64_t value))
{
	for (uint64_t offset = 0; offset < MIN(section.size, MOST_SCANNED); offset += 8) {
		uint64_t value = ruby_word(vm, section.start + offset);

		if (ruby_is_pointer(value) && test(vm, value))
			return section.start + offset;
	}
	return 0;
}

static bool is_vm(const struct ruby_vm *vm, uint64_t address)
{
	uint64_t thread = ruby_word(vm, address + vm->layout->vm_main_thread);

	return ruby_is_pointer(thread) &&
	       ruby_word(vm, thread + vm->layout->thread_vm) == address &&
	       ruby_word(vm, ruby_thread_ec(vm, thread) + vm->layout->ec_thread) == thread;
}

/* An operator's ID is its character. */
static bool is_symbol_table(const struct ruby_vm *vm, uint64_t value)
{
	return ruby_string_equals(vm, ruby_symbol_in(vm, value, '+'), "+");
}

/*
 * The offset of the last block in a thread's table. musl's is a count and then pointers. glibc's is
 * pairs of words: the count, a generation at `table`, and then a pointer in each.
 */
static uint64_t tls_table_end(const struct ruby_vm *vm, uint64_t table)
{
	bool musl = ruby_is_pointer(ruby_word(vm, table + 8));

	return musl ? 8 * MIN(ruby_word(vm, table), MOST_TLS_BLOCKS)
		    : 16 * MIN(ruby_word(vm, table - 16), MOST_TLS_BLOCKS);
}

/*
 * Finds ruby_current_ec among the main thread's variables. Going by the table of blocks, not by the
 * distance from the thread pointer, also serves where libruby was loaded with dlopen().
 */
static void find_tls(struct ruby_vm *vm, uint64_t main_thread)
{
	uint64_t ec = ruby_thread_ec(vm, main_thread);
	uint64_t table = ruby_word(vm, ruby_thread_pointer(vm, main_thread) + RUBY_TCB_DTV);
	/* Blocks are adjacent: the variable is in the one that starts nearest to it. */
	uint64_t nearest = MOST_TLS_OFFSET;

	for (uint64_t module = 8; ec && module <= tls_table_end(vm, table); module += 8) {
		uint64_t block = ruby_word(vm, table + module);

		for (uint64_t offset = 0; ruby_is_pointer(block) && offset < nearest; offset += 8) {
			if (ruby_word(vm, block + offset) == ec) {
				vm->tls_module = module;
				vm->tls_offset = nearest = offset;
			}
		}
	}
}

/* The main thread is the first in its ractor's list. */
static void find_thread_list(struct ruby_vm *vm, uint64_t main_thread)
{
	uint64_t offset = ruby_word(vm, main_thread + RUBY_THREAD_PREVIOUS) -
			  ruby_word(vm, main_thread + RUBY_THREAD_RACTOR);

	if (offset < MOST_RACTOR_SIZE)
		vm->ractor_threads = offset;
}

bool ruby_is_list(const struct ruby_vm *vm, uint64_t head)
{
	return ruby_word(vm, ruby_word(vm, head) + 8) == head &&
	       ruby_word(vm, ruby_word(vm, head + 8)) == head;
}

/* The scheduler changes within a series, so its queue also tells which of the layouts is right. */
static void check_gvl(struct ruby_vm *vm, uint64_t main_thread)
{
	uint64_t threads = ruby_word(vm, main_thread + RUBY_THREAD_RACTOR) + ruby_vm_gvl_base(vm);

	vm->knows_gvl = !vm->layout->gvl_queue || ruby_is_list(vm, threads + vm->layout->gvl_queue);
	for (size_t i = 0; i < ruby_layout_count && !vm->knows_gvl; i++) {
		if (same_series(ruby_layouts[i].release, vm->layout->release) &&
		    ruby_is_list(vm, threads + ruby_layouts[i].gvl_queue)) {
			vm->layout = &ruby_layouts[i];
			vm->knows_gvl = true;
		}
	}
}

static bool names_own_class(const struct ruby_vm *vm)
{
	uint64_t self = ruby_word(vm, vm->address + RUBY_VM_SELF);

	return ruby_string_equals(vm, ruby_class_path(vm, ruby_word(vm, self + RUBY_OBJECT_CLASS)),
				  "RubyVM");
}

static void check_classes(struct ruby_vm *vm)
{
	if (!vm->layout->vm_shapes) {
		vm->knows_classes = names_own_class(vm);
		return;
	}
	/* Members get added to the VM's structure. */
	for (int shift = 0; shift < MOST_SHAPES_SHIFT && !vm->knows_classes; shift += 8) {
		vm->shapes = ruby_word(vm, vm->address + vm->layout->vm_shapes + shift);
		vm->knows_classes = names_own_class(vm);
	}
}

bool ruby_vm_discover(struct ruby_vm *vm)
{
	uint64_t main_thread;

	if (!vm->symbols)
		vm->symbols = find_variable(vm, vm->data, is_symbol_table);
	if (!vm->address)
		vm->address = ruby_word(vm, find_variable(vm, vm->bss, is_vm));
	if (!vm->address)
		return false;

	main_thread = ruby_word(vm, vm->address + vm->layout->vm_main_thread);
	if (!vm->tls_module && !vm->current_ec)
		find_tls(vm, main_thread);
	if (!vm->ractor_threads)
		find_thread_list(vm, main_thread);
	if (!vm->knows_gvl && vm->ractor_threads)
		check_gvl(vm, main_thread);
	if (!vm->knows_classes)
		check_classes(vm);
	return ruby_vm_has_threads(vm) && vm->symbols && vm->knows_gvl && vm->knows_classes;
}

bool ruby_vm_is_gone(const struct ruby_vm *vm)
{
	uint64_t word;

	return !memory_read_now(vm->memory, vm->address, &word, sizeof(word)) ||
	       !is_vm(vm, vm->address);
}
