#include "model/origin.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "model/origin_known.h"
#include "model/pattern.h"
#include "util/text.h"
#include "util/vec.h"

enum {
	CACHE_SIZE = 4096,
};

struct choice {
	char *pattern;
	enum standing standing;
};

/* The lock guards the user's choices and the cache, whose keys are interned strings. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static VEC(struct choice) choices;
static struct answer {
	const char *name, *file, *module;
	enum frame_kind kind;
	enum standing standing;
} cache[CACHE_SIZE];

static const char *const clone_calls[] = { "pthread_create*", "__pthread_create*", NULL };

/* What a thread's or a program's first own function is called from. */
static const char *const start_up[] = { "_start", "_start_c", "__libc_start_*", "libc_start_*",
					"clone",  "clone3",   "__clone*",	"start_thread",
					"start",  NULL };

static void choose(const char *prefix, enum standing standing)
{
	pthread_mutex_lock(&lock);
	vec_push(&choices, (struct choice){ xasprintf("%s*", prefix), standing });
	memset(cache, 0, sizeof(cache));
	pthread_mutex_unlock(&lock);
}

void origin_add_application(const char *prefix)
{
	choose(prefix, STANDING_CHOSEN);
}

void origin_add_library(const char *prefix)
{
	choose(prefix, STANDING_LIBRARY);
}

static bool is_nameless(const struct frame *frame)
{
	return frame->kind == FRAME_MARK || frame->name[0] == '[' || strstr(frame->name, "+0x");
}

static enum standing judge(const struct frame *frame)
{
	for (size_t i = choices.count; i--;) {
		const char *pattern = choices.at[i].pattern;

		if (pattern_fits(pattern, frame->name) || pattern_fits(pattern, frame->file) ||
		    pattern_fits(pattern, frame->module))
			return choices.at[i].standing;
	}

	enum standing standing = origin_known_standing(frame);

	return is_nameless(frame) ? MIN(standing, STANDING_LIBRARY) : standing;
}

enum standing origin_standing(const struct frame *frame)
{
	if (frame->kind == FRAME_MARK || frame->kind == FRAME_KERNEL)
		return STANDING_RUNTIME;

	struct answer *answer =
		&cache[hash_mix((uintptr_t)frame->file, (uintptr_t)frame->name * 31) % CACHE_SIZE];

	pthread_mutex_lock(&lock);
	if (answer->name != frame->name || answer->file != frame->file ||
	    answer->module != frame->module || answer->kind != frame->kind)
		*answer = (struct answer){ frame->name, frame->file, frame->module, frame->kind,
					   judge(frame) };

	enum standing standing = answer->standing;

	pthread_mutex_unlock(&lock);
	return standing;
}

struct call {
	const struct frame *caller, *callee;
	enum standing standing;
};

/* A Ruby method that is written in C has the file and line of its caller, as in a backtrace. */
static bool borrows_line(const struct frame *frame, const struct frame *caller)
{
	return frame->kind == FRAME_RUBY && frame->file == caller->file &&
	       frame->line == caller->line;
}

/* The innermost named frame of the best standing; a managed one where there is any. */
static struct call find_call(const struct stack *stack)
{
	struct call best = { 0 };
	const struct frame *inner = NULL;
	bool managed = stack && stack_has_managed(stack);

	for (uint32_t i = 0; stack && i < stack->depth; i++) {
		const struct frame_list *frames = stack->at[i]->frames;

		for (const struct frame *frame = frames->at; frame < frames->at + frames->count;
		     frame++) {
			if (frame->kind == FRAME_KERNEL || is_nameless(frame) ||
			    (managed && !frame_kind_is_managed(frame->kind)))
				continue;

			enum standing standing = origin_standing(frame);

			if (!best.caller || standing > best.standing ||
			    (inner == best.caller && borrows_line(inner, frame)))
				best = (struct call){ frame, inner, standing };
			inner = frame;
		}
	}
	return best;
}

const struct frame *origin_caller(const struct stack *stack)
{
	struct call call = find_call(stack);

	return call.standing >= STANDING_APPLICATION ? call.caller : NULL;
}

const struct frame *origin_nearest(const struct stack *stack)
{
	return find_call(stack).caller;
}

const struct frame *origin_callee(const struct stack *stack)
{
	return find_call(stack).callee;
}

/* Without names, a C library's start-up frames are known by where they lie. */
static bool is_start_up(const struct frame *frame)
{
	return frame->kind == FRAME_NATIVE && (pattern_any_fits(start_up, frame->name) ||
					       text_starts_with(frame->name, "libc.so.6+"));
}

size_t origin_calls(const struct stack *stack, const struct frame ***calls)
{
	VEC(const struct frame *) found = { 0 };
	bool managed = stack && stack_has_managed(stack);

	for (uint32_t i = stack ? stack->depth : 0; i--;) {
		const struct frame_list *frames = stack->at[i]->frames;

		for (uint32_t j = frames->count; j--;) {
			const struct frame *frame = &frames->at[j];

			if (frame->kind == FRAME_NATIVE &&
			    pattern_any_fits(clone_calls, frame->name))
				goto done;
			if ((managed && frame->kind < FRAME_MARK) ||
			    (!found.count && is_start_up(frame)))
				continue;
			vec_push(&found, frame);
		}
	}
done:
	*calls = found.at;
	return found.count;
}

/* The innermost of the best standing; among the runtime's alone, the innermost that is not a mark.
 */
static const struct frame *caller_in(const struct stack *stack)
{
	const struct frame **calls, *best = NULL;
	enum standing best_standing = STANDING_RUNTIME;

	for (size_t i = origin_calls(stack, &calls); i-- && best_standing != STANDING_CHOSEN;) {
		enum standing standing = origin_standing(calls[i]);

		if (calls[i]->kind != FRAME_MARK && (!best || standing > best_standing)) {
			best = calls[i];
			best_standing = standing;
		}
	}
	free(calls);
	return best;
}

struct origin origin_of(const struct location *start, const struct stack *stack)
{
	struct origin origin = { .caller = caller_in(stack) };

	if (start) {
		const struct frame_list *frames = start->frames;

		/* The outermost: a function's first instruction may belong to one inlined in it. */
		origin.start = &frames->at[frames->count - 1];
	}
	if (origin.caller && (frame_kind_is_managed(origin.caller->kind) ||
			      (origin.start && origin_standing(origin.start) == STANDING_RUNTIME &&
			       origin_standing(origin.caller) != STANDING_RUNTIME)))
		origin.start = origin.caller;
	return origin;
}
