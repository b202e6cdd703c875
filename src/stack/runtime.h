/*
 * What a language runtime's module gives the walker. Only attach(), detach() and describe() are
 * required. `state` is the module's own, from attach() to detach(). Strings returned are interned,
 * but for a thread's name, which need hold only until the module's next call.
 */
#pragma once

#include "stack/walk.h"

enum step {
	STEP_NOT_MINE, /* nothing was changed: unwind this frame as native code */
	STEP_DONE,     /* pushed its frames, if any, and moved to the caller */
	STEP_BASE,     /* pushed the thread's outermost frame */
	STEP_LOST,     /* cannot go on: the stack is cut here */
	STEP_TORN,
};

struct runtime_ops {
	/*
	 * NULL if the target does not hold this runtime, which must be cheap to tell. Tried again
	 * whenever the mappings are read, and after a walk has opened another file. The runtime may
	 * not have initialised itself yet. For a version that it cannot read, a module attaches,
	 * says why with target_add_note(), and adds no frames.
	 */
	void *(*attach)(struct target *target);
	void (*detach)(void *state);
	const char *(*describe)(void *state);

	/* From target_begin(). */
	void (*begin)(void *state);
	/* For compiled code: offered each frame that lies outside every ELF file. */
	enum step (*step)(void *state, struct walk *walk);
	/* Offered every frame first, for code in an ELF file that its unwind rules misdescribe. */
	enum step (*intercept)(void *state, struct walk *walk);
	/* For a frame, already pushed, whose rule is of a kind that only a runtime can follow. */
	enum step (*step_rule)(void *state, struct walk *walk, const struct rule *rule);
	/* For interpreters: adds their frames once the native walk is over. False if torn. */
	bool (*finish)(void *state, struct walk *walk);

	/* Called for each thread that has run, and seldom for the rest. */
	const char *(*thread_name)(void *state, pid_t own_tid, uint64_t thread_pointer);
	/*
	 * `reading` comes with what the system call tells, and the module improves on it where the
	 * wait is its runtime's. It prefers no holder to a wrong one.
	 */
	void (*read_wait)(void *state, const struct waiter *waiter, struct wait_reading *reading);
	int64_t (*thread_limit)(void *state);
	void (*each_parked)(void *state, parked_fn *visit, void *context);
	/*
	 * Asked again, at growing intervals, until it returns true; and after that at each refresh.
	 */
	bool (*plan)(void *state, struct abi_plan *plan);
};

extern const struct runtime_ops python_runtime, ruby_runtime, java_runtime, dotnet_runtime,
	go_runtime, v8_runtime;
