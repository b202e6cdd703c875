#include "stack/ruby/thread.h"

#include <poll.h>

#include "stack/ruby/object.h"
#include "util/hash.h"

enum {
	MOST_QUEUED = 4096,
	MOST_THREADS = 100000,
};

bool ruby_thread_runs_on(const struct ruby_vm *vm, uint64_t thread, uint64_t thread_pointer)
{
	if (!ruby_is_pointer(thread))
		return false;

	uint64_t ec = ruby_thread_ec(vm, thread);

	return ruby_word(vm, ec + vm->layout->ec_thread) == thread &&
	       ruby_word(vm, ec + RUBY_EC_STACK) &&
	       ruby_thread_pointer(vm, thread) == thread_pointer &&
	       ruby_thread_status(vm, thread) != RUBY_STATUS_KILLED;
}

uint64_t ruby_thread_find(const struct ruby_vm *vm, uint64_t thread_pointer)
{
	uint64_t table = ruby_word(vm, thread_pointer + RUBY_TCB_DTV);
	uint64_t ec = ruby_word(vm, ruby_word(vm, table + vm->tls_module) + vm->tls_offset);
	uint64_t thread = ruby_is_pointer(ec) ? ruby_word(vm, ec + vm->layout->ec_thread) : 0;

	/* A native thread that waits to be used again still points at its last context. */
	return ruby_thread_runs_on(vm, thread, thread_pointer) && ruby_thread_ec(vm, thread) == ec
		       ? thread
		       : 0;
}

void ruby_threads_each(const struct ruby_vm *vm, void (*visit)(void *context, uint64_t thread),
		       void *context)
{
	if (!ruby_vm_has_threads(vm))
		return;

	uint64_t thread = ruby_word(vm, vm->address + vm->layout->vm_main_thread);
	uint64_t head = ruby_word(vm, thread + RUBY_THREAD_RACTOR) + vm->ractor_threads;
	struct hash seen = { 0 };

	/* A list that changes while it is read, or is corrupt, can lead in a circle. */
	while (thread != head && ruby_word(vm, thread + vm->layout->thread_vm) == vm->address &&
	       seen.count < MOST_THREADS && !hash_put(&seen, thread, &seen)) {
		visit(context, thread);
		thread = ruby_word(vm, thread + RUBY_THREAD_NEXT);
	}
	hash_free(&seen, NULL);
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

	uint64_t id = native ? ruby_word(vm, native + layout->pthread) : 0;

	return id ? id + vm->pthread_offset : 0;
}

bool ruby_thread_name(const struct ruby_vm *vm, uint64_t thread, char *out, size_t size)
{
	return ruby_string(vm, ruby_word(vm, thread + vm->layout->thread_name), out, size) &&
	       out[0];
}

enum ruby_status ruby_thread_status(const struct ruby_vm *vm, uint64_t thread)
{
	return ruby_u32(vm, thread + vm->layout->thread_status) & RUBY_STATUS_KILLED;
}

bool ruby_thread_watches(const struct ruby_vm *vm, uint64_t thread, int *fd, short *events)
{
	if (!vm->layout->thread_watch)
		return false;

	uint32_t flags = ruby_u32(vm, thread + vm->layout->thread_watch);

	*fd = (int)ruby_u32(vm, thread + vm->layout->thread_watched_fd);
	*events = (short)((flags & RUBY_WATCH_READ ? POLLIN : 0) |
			  (flags & RUBY_WATCH_WRITE ? POLLOUT : 0));
	return *events && *fd >= 0;
}

uint64_t ruby_thread_receiver(const struct ruby_vm *vm, uint64_t thread)
{
	uint64_t frame = ruby_word(vm, ruby_thread_ec(vm, thread) + RUBY_EC_FRAME);

	return ruby_word(vm, frame + offsetof(struct ruby_control_frame, self));
}

uint64_t ruby_gvl_of(const struct ruby_vm *vm, uint64_t thread)
{
	return ruby_word(vm, thread + RUBY_THREAD_RACTOR) + ruby_vm_gvl_base(vm);
}

/* All threads share the GVL, so it is read from the round's pages, and not prefetched for each. */
uint64_t ruby_gvl_holder(const struct ruby_vm *vm, uint64_t thread)
{
	uint64_t gvl = ruby_gvl_of(vm, thread);

	if (!memory_u64(vm->memory, gvl + vm->layout->gvl_taken))
		return 0;
	return memory_u64(vm->memory, gvl + vm->layout->gvl_holder);
}

bool ruby_thread_awaits_gvl(const struct ruby_vm *vm, uint64_t thread, uint64_t futex)
{
	uint64_t gvl = ruby_gvl_of(vm, thread);

	/* 2.5 has no queue: all wait on the GVL's own condition variables. */
	if (!vm->layout->gvl_queue)
		return futex - gvl < vm->layout->gvl_end;

	/* Before 3.3 the same node also links the threads in blocking calls: see where it leads. */
	uint64_t queue = gvl + vm->layout->gvl_queue;
	uint64_t own = thread + vm->layout->thread_queue_node, node = own;

	if (memory_u64(vm->memory, queue) == queue)
		return false;
	for (int i = 0; i < MOST_QUEUED; i++) {
		node = memory_u64(vm->memory, node);
		if (!node || node == own || node == queue)
			break;
	}
	return node == queue;
}
