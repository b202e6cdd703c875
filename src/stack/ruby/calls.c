#include "stack/ruby/calls.h"

#include <string.h>

static bool read_environment(const struct ruby_vm *vm, uint64_t ep, struct ruby_environment *out)
{
	return ruby_read(vm, ep - offsetof(struct ruby_environment, flags), out, sizeof(*out));
}

/* The method entry is in the outermost environment: the method's own, not its blocks'. */
static uint64_t method_of(const struct ruby_vm *vm, struct ruby_environment environment)
{
	for (int i = 0; i < 8 * RUBY_MOST_NESTING; i++) {
		if (environment.flags & RUBY_ENV_LOCAL)
			return environment.method;
		if (!read_environment(vm, environment.outer & ~UINT64_C(3), &environment))
			break;
	}
	return 0;
}

static bool read_frame(struct ruby_calls *calls, const struct ruby_vm *vm, uint64_t address)
{
	struct ruby_control_frame frame;
	struct ruby_environment environment;
	struct ruby_call call = { 0 };

	if (!ruby_read(vm, address, &frame, sizeof(frame)) ||
	    !read_environment(vm, frame.ep, &environment))
		return false;

	if ((environment.flags & RUBY_FRAME_KIND) == RUBY_FRAME_CFUNC) {
		call.method = environment.method;
	} else if (frame.iseq && frame.pc) {
		call.code = ruby_pack_code(frame.iseq, frame.pc);
		call.method = method_of(vm, environment);
		if (environment.flags & RUBY_FRAME_FINISH)
			call.method |= RUBY_CALL_FROM_C;
	} else {
		return true; /* a dummy, or a block written in C, which backtraces leave out too */
	}
	vec_push(&calls->list, call);
	return true;
}

bool ruby_calls_read(struct ruby_calls *calls, const struct ruby_vm *vm, uint64_t ec, size_t most)
{
	uint64_t frame_size = vm->layout->frame_size;
	uint64_t stack = ruby_word(vm, ec + RUBY_EC_STACK);
	uint64_t end = stack + 8 * ruby_word(vm, ec + RUBY_EC_STACK_WORDS);
	uint64_t frame = ruby_word(vm, ec + RUBY_EC_FRAME);
	uint64_t count = (end - frame) / frame_size;

	calls->list.count = 0;
	calls->cut = false;
	if (!stack || frame < stack || frame > end || (end - frame) % frame_size)
		return false;
	/* The outermost frame is a dummy. */
	count -= count > 0;
	calls->cut = count > most;
	for (uint64_t i = 0; i < MIN(count, most); i++)
		if (!read_frame(calls, vm, frame + i * frame_size))
			return false;
	return true;
}

bool ruby_calls_unpack(struct ruby_calls *calls, const void *copy, size_t size, bool *holds_gvl)
{
	struct ruby_copy_header header;
	size_t count;

	if (size < sizeof(header))
		return false;
	memcpy(&header, copy, sizeof(header));
	count = (size - sizeof(header)) / sizeof(struct ruby_call);
	vec_reserve(&calls->list, count + 1);
	memcpy(calls->list.at, (const char *)copy + sizeof(header),
	       count * sizeof(struct ruby_call));
	calls->list.count = count;
	calls->cut = header.cut;
	*holds_gvl = header.holds_gvl;
	return true;
}
