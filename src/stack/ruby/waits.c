#include "stack/ruby/waits.h"

#include <string.h>

#include "stack/interp.h"
#include "util/intern.h"
#include "util/text.h"

enum {
	CALLS = 2,
};

/* By the start of the name of the innermost call, or of its caller. The first that fits decides. */
static const struct call_rule {
	size_t call;
	const char *name;
	enum wait_kind kind;
	const char *object;
} rules[] = {
	{ 0, "Thread#join", WAIT_JOIN, "Thread" },
	{ 0, "Thread#value", WAIT_JOIN, "Thread" },
	{ 0, "Thread::Queue#pop", WAIT_CHANNEL, "Queue#pop" },
	{ 0, "Thread::SizedQueue#pop", WAIT_CHANNEL, "Queue#pop" },
	{ 0, "Thread::SizedQueue#push", WAIT_CHANNEL, "SizedQueue#push" },
	{ 0, "Thread::ConditionVariable#wait", WAIT_CONDITION, "ConditionVariable" },
	{ 1, "Thread::ConditionVariable#wait", WAIT_CONDITION, "ConditionVariable" },
	{ 0, "Thread::Mutex#sleep", WAIT_SLEEP, "" },
	{ 0, "Kernel#sleep", WAIT_SLEEP, "" },
	{ 0, "Kernel.sleep", WAIT_SLEEP, "" },
	{ 0, "Thread.stop", WAIT_SLEEP, "" },
	{ 0, "Process.wait", WAIT_CHILD, "" },
	{ 0, "Process::Status.wait", WAIT_CHILD, "" },
	{ 0, "Kernel#system", WAIT_CHILD, "" },
};

static const struct call_rule *find_rule(const struct frame *const *calls, size_t count)
{
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		if (rules[i].call < count &&
		    text_starts_with(calls[rules[i].call]->name, rules[i].name))
			return &rules[i];
	return NULL;
}

static void set_holder(const struct ruby_vm *vm, struct wait_reading *reading, uint64_t thread)
{
	reading->holder_thread_pointer = thread ? ruby_thread_pointer(vm, thread) : 0;
}

static bool read_gvl(const struct ruby_vm *vm, uint64_t thread, const struct waiter *waiter,
		     struct wait_reading *reading)
{
	if (!vm->knows_gvl || !ruby_thread_awaits_gvl(vm, thread, interp_futex(waiter->registers)))
		return false;

	uint64_t holder = ruby_gvl_holder(vm, thread);

	interp_rename_wait(reading, WAIT_GVL, "", ruby_gvl_of(vm, thread), true);
	reading->wait.call = intern("GVL");
	set_holder(vm, reading, holder == thread ? 0 : holder);
	return true;
}

/* A Monitor has a Mutex inside. Before 2.7 it is written in Ruby, and so is the second call. */
static bool is_monitor(const struct frame *const *calls, size_t count)
{
	return (count > 0 && text_starts_with(calls[0]->name, "Monitor#")) ||
	       (count > 1 && text_starts_with(calls[1]->name, "MonitorMixin#mon_enter"));
}

bool ruby_wait_read(struct ruby_index *index, uint64_t thread, const struct waiter *waiter,
		    struct wait_reading *reading)
{
	const struct ruby_vm *vm = index->vm;
	const struct frame *calls[CALLS];
	size_t count = interp_innermost(waiter->at, waiter->depth, FRAME_RUBY, calls, CALLS);
	enum ruby_status status = ruby_thread_status(vm, thread);
	uint64_t object = ruby_word(vm, thread + vm->layout->thread_locking);

	if (read_gvl(vm, thread, waiter, reading))
		return true;
	if (status != RUBY_STATUS_STOPPED && status != RUBY_STATUS_STOPPED_FOREVER)
		return false;
	if (status == RUBY_STATUS_STOPPED_FOREVER && ruby_is_pointer(object)) {
		uint64_t mutex = ruby_word(vm, object + RUBY_DATA_POINTER);
		bool monitor = is_monitor(calls, count);

		interp_rename_wait(reading, monitor ? WAIT_MONITOR : WAIT_LOCK,
				   monitor ? "Monitor" : "Mutex", mutex, true);
		set_holder(vm, reading, ruby_index_holder(index, mutex));
		return true;
	}

	const struct call_rule *rule = find_rule(calls, count);

	/* Where the system call is the real one, it tells which child. */
	if (!rule || (rule->kind == WAIT_CHILD && reading->wait.kind == WAIT_CHILD))
		return false;

	uint64_t joined = rule->kind == WAIT_JOIN ? ruby_index_joined(index, thread) : 0;

	/* The futex is the thread's own, so it does not tell what the others wait for. */
	interp_rename_wait(reading, rule->kind, rule->object,
			   joined ?: ruby_thread_receiver(vm, thread),
			   status == RUBY_STATUS_STOPPED_FOREVER || reading->wait.endless);
	if (rule->kind == WAIT_SLEEP || rule->kind == WAIT_CHILD)
		reading->wait.id = 0;
	set_holder(vm, reading, joined);
	return true;
}

bool ruby_wait_is_timed(const struct location *const *at, size_t depth)
{
	for (size_t i = 0; i < depth; i++) {
		const struct frame *frame = at[i]->frames->at;

		if (frame->kind == FRAME_RUBY && (!strcmp(frame->name, "Timeout.timeout") ||
						  !strcmp(frame->name, "Timeout#timeout")))
			return true;
	}
	return false;
}
