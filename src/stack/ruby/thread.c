#include "stack/ruby/thread.h"

#include "stack/ruby/object.h"
#include "util/intern.h"

enum {
	MOST_QUEUED = 4096,
};

uint64_t ruby_thread_find(const struct ruby_vm *vm, uint64_t thread_pointer)
{
	uint64_t table, ec, thread;

	if (!ruby_vm_has_threads(vm) || !thread_pointer)
		return 0;
	table = ruby_word(vm, thread_pointer + RUBY_TCB_DTV);
	ec = ruby_word(vm, ruby_word(vm, table + vm->tls_module) + vm->tls_offset);
	if (!ruby_is_pointer(ec))
		return 0;
	/* A native thread that waits to be used again still points at its last context. */
	thread = ruby_word(vm, ec + RUBY_EC_THREAD);
	if (ruby_thread_ec(vm, thread) != ec || !ruby_word(vm, ec + RUBY_EC_STACK))
		return 0;
	return ruby_thread_pointer(vm, thread) == thread_pointer ? thread : 0;
}

static uint64_t list_of(const struct ruby_vm *vm, uint64_t thread)
{
	return ruby_word(vm, thread + RUBY_THREAD_RACTOR) + vm->ractor_threads;
}

uint64_t ruby_thread_next(const struct ruby_vm *vm, uint64_t thread)
{
	uint64_t next;

	if (!ruby_vm_has_threads(vm))
		return 0;
	if (!thread)
		return ruby_word(vm, vm->address + RUBY_VM_MAIN_THREAD);
	next = ruby_word(vm, thread + RUBY_THREAD_NEXT);
	if (next == list_of(vm, thread) || ruby_word(vm, next + RUBY_THREAD_VM) != vm->address)
		return 0;
	return next;
}

uint64_t ruby_thread_ec(const struct ruby_vm *vm, uint64_t thread)
{
	return ruby_word(vm, thread + vm->layout->thread_ec);
}

uint64_t ruby_thread_pointer(const struct ruby_vm *vm, uint64_t thread)
{
	const struct ruby_layout *layout = vm->layout;
	uint64_t native = thread;

	if (layout->thread_native)
		native = ruby_word(vm, thread + layout->thread_native);
	/* On x86-64 a pthread_t is the thread pointer. */
	return native ? ruby_word(vm, native + layout->pthread) : 0;
}

const char *ruby_thread_name(const struct ruby_vm *vm, uint64_t thread)
{
	char name[256];

	if (!ruby_string(vm, ruby_word(vm, thread + vm->layout->thread_name), name, sizeof(name)))
		return NULL;
	return name[0] ? intern(name) : NULL;
}

bool ruby_thread_holds_gvl(const struct ruby_vm *vm, uint64_t thread)
{
	return ruby_word(vm, list_of(vm, thread) + vm->layout->gvl_holder) == thread;
}

/*
 * Before 3.3 the same node also links the threads that are in blocking calls, so see where it
 * leads.
 */
bool ruby_thread_awaits_gvl(const struct ruby_vm *vm, uint64_t thread)
{
	uint64_t queue = list_of(vm, thread) + vm->layout->gvl_queue;
	uint64_t own = thread + vm->layout->thread_queue_node, node = own;

	if (ruby_word(vm, queue) == queue)
		return false;
	for (int i = 0; i < MOST_QUEUED; i++) {
		node = ruby_word(vm, node);
		if (!node || node == own || node == queue)
			break;
	}
	return node == queue;
}
