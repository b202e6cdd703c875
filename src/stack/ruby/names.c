#include "stack/ruby/names.h"

#include <limits.h>
#include <string.h>

#include "stack/ruby/class.h"
#include "stack/ruby/iseq.h"
#include "stack/ruby/object.h"
#include "util/clock.h"
#include "util/intern.h"

enum {
	MOST_KNOWN = 50000,
	NAME_SIZE = 1024,
};

/* A class may get its name late, and a fingerprint may come round again. */
#define KEEP_NS (2 * NS_PER_S)

/* What is known of one place in the code. The collector may give its address to another. */
struct known {
	struct ruby_call call;
	uint64_t fingerprint, read_ns, round;

	struct frame frame;
	uint64_t c_function;
	bool like_c, clause;

	const struct location *location;
	const struct location *caller; /* whose line `location` borrows, if like_c */
};

/* A frame that has matched a regular expression keeps its method entry behind the match. */
static uint64_t method_entry(const struct ruby_vm *vm, uint64_t value)
{
	if (ruby_is_imemo(vm, value, RUBY_IMEMO_SVAR))
		value = ruby_word(vm, value + RUBY_SVAR_METHOD);
	return ruby_is_imemo(vm, value, RUBY_IMEMO_METHOD) ? value : 0;
}

static uint64_t method_word(const struct ruby_vm *vm, uint64_t method, unsigned offset)
{
	return method ? ruby_word(vm, method + offset) : 0;
}

static uint64_t fingerprint_of(const struct ruby_vm *vm, struct ruby_call call)
{
	static const unsigned telling[] = { RUBY_BODY_TYPE, RUBY_BODY_CODE, RUBY_BODY_PATH,
					    RUBY_BODY_LABEL };
	uint64_t body = call.code ? ruby_iseq_body_of_code(vm, call.code) : 0;
	uint64_t sum = hash_mix(method_word(vm, call.method, RUBY_METHOD_DEFINITION),
				method_word(vm, call.method, RUBY_METHOD_OWNER));

	for (size_t i = 0; body && i < ARRAY_SIZE(telling); i++)
		sum = hash_mix(sum, ruby_word(vm, body + telling[i]));
	return sum;
}

static bool read_c_method(const struct ruby_vm *vm, struct known *known)
{
	uint64_t method = known->call.method;
	uint64_t definition = method_word(vm, method, RUBY_METHOD_DEFINITION);
	uint64_t label = ruby_symbol(vm, ruby_word(vm, definition + RUBY_DEFINITION_ID));
	char name[NAME_SIZE];

	ruby_class_prefix(vm, method_word(vm, method, RUBY_METHOD_OWNER), name, NAME_SIZE / 2);
	if (!definition || !ruby_string(vm, label, name + strlen(name), NAME_SIZE / 2))
		return false;
	known->frame = (struct frame){ .name = intern(name), .kind = FRAME_RUBY };
	known->c_function = ruby_word(vm, definition + RUBY_DEFINITION_BODY);
	known->like_c = true;
	return true;
}

static bool read_code(struct ruby_names *names, const struct ruby_vm *vm, struct known *known)
{
	uint64_t body = ruby_iseq_body_of_code(vm, known->call.code);
	uint64_t owner = method_word(vm, known->call.method, RUBY_METHOD_OWNER);
	char name[NAME_SIZE], path[PATH_MAX];

	if (!body || !ruby_iseq_label(vm, body, owner, name, sizeof(name)) ||
	    !ruby_iseq_path(vm, body, path, sizeof(path)))
		return false;
	known->frame = (struct frame){
		.name = intern(name),
		.file = intern(path),
		.line = ruby_iseq_line(vm, body, known->call.code),
		.kind = FRAME_RUBY,
	};
	known->like_c = ruby_iseq_is_like_c(vm, body);
	known->clause = ruby_iseq_is_clause(vm, body);
	/* Each instruction starts with the address of the code that carries it out. */
	if (!names->interpreter)
		names->interpreter = ruby_word(vm, ruby_word(vm, body + RUBY_BODY_CODE));
	return true;
}

bool ruby_call_is_left_over(const struct ruby_vm *vm, struct ruby_call call)
{
	uint64_t body = call.code ? ruby_iseq_body_of_code(vm, call.code) : 0;
	uint64_t method = method_entry(vm, call.method & ~(uint64_t)RUBY_CALL_FROM_C);
	uint64_t definition = method_word(vm, method, RUBY_METHOD_DEFINITION);

	if (!call.code)
		return !method;
	if (!body ||
	    ruby_iseq_position(vm, body, call.code) >= ruby_u32(vm, body + RUBY_BODY_WORDS))
		return true;
	/* For a block, the method that it is in. */
	body = ruby_iseq_body(vm, ruby_word(vm, body + vm->layout->body_local));
	return ruby_u32(vm, body + RUBY_BODY_TYPE) == RUBY_ISEQ_METHOD &&
	       ruby_iseq_body(vm, method_word(vm, definition, RUBY_DEFINITION_BODY)) != body;
}

static bool is_same_call(const void *item, const void *wanted)
{
	return memcmp(&((const struct known *)item)->call, wanted, sizeof(struct ruby_call)) == 0;
}

static struct known *find(const struct ruby_names *names, struct ruby_call call)
{
	return hash_find(&names->known, hash_mix(call.code, call.method), is_same_call, &call);
}

static struct known *look_up(struct ruby_names *names, const struct ruby_vm *vm,
			     struct ruby_call call)
{
	struct known fresh = { .read_ns = names->now_ns, .round = names->rounds.round }, *known;

	call.method = method_entry(vm, call.method);
	known = find(names, call);
	if (known && known->round == names->rounds.round)
		return known;

	fresh.call = call;
	fresh.fingerprint = fingerprint_of(vm, call);
	if (known && known->fingerprint == fresh.fingerprint &&
	    names->now_ns - known->read_ns < KEEP_NS) {
		known->round = names->rounds.round;
		return known;
	}

	names->rounds.replaced += known && known->fingerprint != fresh.fingerprint;
	if (call.code ? !read_code(names, vm, &fresh) : !read_c_method(vm, &fresh))
		return NULL;
	if (!known) {
		known = xmalloc(sizeof(*known));
		hash_add(&names->known, hash_mix(call.code, call.method), known);
	}
	*known = fresh;
	return known;
}

/* A method written in C has no line, and shows that of the Ruby code that led to it. */
static const struct location *locate(struct known *known, const struct location *caller)
{
	struct frame frame = known->frame;

	if (!known->like_c)
		caller = NULL;
	if (known->location && known->caller == caller)
		return known->location;
	if (caller) {
		frame.file = caller->frames->at[0].file;
		frame.line = caller->frames->at[0].line;
	}
	known->caller = caller;
	known->location = location_of(0, &frame, 1);
	return known->location;
}

bool ruby_names_resolve(struct ruby_names *names, const struct ruby_vm *vm,
			const struct ruby_calls *calls, ruby_frame_vec *frames)
{
	const struct location *caller = NULL;
	size_t count = calls->list.count;

	if (names->known.count > MOST_KNOWN)
		hash_free(&names->known, free);
	vec_reserve(frames, count);
	frames->count = count;

	for (size_t i = count; i--;) {
		struct ruby_call call = calls->list.at[i];
		bool from_c = call.method & RUBY_CALL_FROM_C;
		struct known *known;

		call.method -= from_c;
		known = look_up(names, vm, call);
		/* What was read while the process lived is all that there is to go by. */
		if (!known && ruby_vm_is_gone(vm))
			known = find(names, call);
		if (!known)
			return false;

		caller = locate(known, caller);
		frames->at[i] = (struct ruby_frame){ caller, known->c_function, from_c };
		if (known->clause && i + 1 < count)
			frames->at[i + 1].location = NULL;
	}
	return true;
}

void ruby_names_free(struct ruby_names *names)
{
	hash_free(&names->known, free);
}
