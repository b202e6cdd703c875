#include "model/origin.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "util/text.h"
#include "util/vec.h"

/* How likely a frame is to be the one that its reader can change. */
enum standing {
	PLUMBING, /* the language's own library, or a wrapper around pthread_create */
	LIBRARY,  /* someone else's package, or code without a name */
	APPLICATION,
};

enum field {
	NAME,
	FILE_PATH,
	MODULE,
};

struct rule {
	enum frame_kind kind;
	enum field field;
	enum standing standing;
	const char *const *patterns; /* as for the shell */
};

#define PATTERNS(...) ((const char *const[]){ __VA_ARGS__, NULL })

static const char *const clone_calls[] = { "pthread_create*", "__pthread_create*", NULL };

/* What a thread's or a program's first own function is called from. */
static const char *const start_up[] = { "_start", "_start_c", "__libc_start_*", "libc_start_*",
					"clone",  "clone3",   "__clone*",	"start_thread",
					"start",  NULL };

/* The first rule that fits decides; a frame that none fits is the application's. */
static const struct rule rules[] = {
	{ FRAME_NATIVE, MODULE, PLUMBING,
	  PATTERNS("*/libc.so*", "*/libc-[0-9]*.so", "*/libpthread[.-]*", "*/ld-musl-*",
		   "*/ld-linux*", "*/libstdc++.so*", "*/libc++.so*", "*/libstd-*.so",
		   "*/libboost_thread*", "*/libgomp*", "*/libglib-2.0.so*", "*/libQt?Core.so*",
		   "*/libjvm.so", "*/libcoreclr.so", "*/libpython3*", "*/libruby*") },
	{ FRAME_NATIVE, NAME, PLUMBING,
	  PATTERNS("pthread_create*", "__pthread_create*", "create_thread", "clone", "clone3",
		   "__clone*", "thrd_create", "__gthread_*", "execute_native_thread_routine*",
		   "std::*", "<std::*", "core::*", "<core::*", "alloc::*", "<alloc::*",
		   "__gnu_cxx::*", "boost::thread*", "runtime.*", "runtime/*", "_cgo_*", "x_cgo_*",
		   "threadentry", "uv_thread_create*", "apr_thread_create", "dummy_worker",
		   "pfs_spawn_thread*", "my_thread_create", "inline_mysql_thread_create") },
	{ FRAME_NATIVE, FILE_PATH, PLUMBING, PATTERNS("*/include/c++/*", "/rustc/*") },
	{ FRAME_JAVA, NAME, PLUMBING,
	  PATTERNS("java.*", "javax.*", "jdk.*", "sun.*", "com.sun.*", "kotlin.*", "scala.*") },
	{ FRAME_DOTNET, NAME, PLUMBING,
	  PATTERNS("System.*", "Microsoft.*", "Interop*", "Internal.*", "?unnamed?") },
	{ FRAME_PYTHON, FILE_PATH, LIBRARY, PATTERNS("*/site-packages/*", "*/dist-packages/*") },
	{ FRAME_PYTHON, FILE_PATH, PLUMBING, PATTERNS("*/lib*/python3.*/*", "<frozen *") },
	{ FRAME_RUBY, NAME, PLUMBING, PATTERNS("Thread.*", "Thread#*", "Timeout.*", "Timeout#*") },
	{ FRAME_RUBY, FILE_PATH, LIBRARY, PATTERNS("*/gems/*", "*/vendor_ruby/*") },
	{ FRAME_RUBY, FILE_PATH, PLUMBING, PATTERNS("*/lib*/ruby/*", "<internal:*") },
};

static bool matches(const char *const *patterns, const char *text)
{
	for (; text && *patterns; patterns++)
		if (!fnmatch(*patterns, text, 0))
			return true;
	return false;
}

static enum standing standing_of(const struct frame *frame)
{
	const char *fields[] = {
		[NAME] = frame->name, [FILE_PATH] = frame->file, [MODULE] = frame->module
	};

	if (frame->kind == FRAME_MARK || frame->kind == FRAME_KERNEL)
		return PLUMBING;
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		if (rules[i].kind == frame->kind &&
		    matches(rules[i].patterns, fields[rules[i].field]))
			return rules[i].standing;
	return strstr(frame->name, "+0x") ? LIBRARY : APPLICATION;
}

/* Without names, a C library's start-up frames are known by where they lie. */
static bool is_start_up(const struct frame *frame)
{
	return frame->kind == FRAME_NATIVE &&
	       (matches(start_up, frame->name) || text_starts_with(frame->name, "libc.so.6+"));
}

size_t origin_calls(const struct stack *stack, const struct frame ***calls)
{
	VEC(const struct frame *) found = { 0 };
	bool managed = stack && stack_has_managed(stack);

	for (uint32_t i = stack ? stack->depth : 0; i--;) {
		const struct frame_list *frames = stack->at[i]->frames;

		for (uint32_t j = frames->count; j--;) {
			const struct frame *frame = &frames->at[j];

			if (frame->kind == FRAME_NATIVE && matches(clone_calls, frame->name))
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

/* The innermost of the best standing; among plumbing alone, the innermost that is not a mark. */
static const struct frame *caller_in(const struct stack *stack)
{
	const struct frame **calls, *best = NULL;
	enum standing best_standing = PLUMBING;

	for (size_t i = origin_calls(stack, &calls); i-- && best_standing != APPLICATION;) {
		enum standing standing = standing_of(calls[i]);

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
	if (origin.caller &&
	    (!origin.start || frame_kind_is_managed(origin.caller->kind) ||
	     (standing_of(origin.start) == PLUMBING && standing_of(origin.caller) != PLUMBING)))
		origin.start = origin.caller;
	return origin;
}

const struct frame *origin_caller(const struct stack *stack)
{
	return origin_of(NULL, stack).caller;
}
