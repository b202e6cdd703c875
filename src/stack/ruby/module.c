/* CRuby, behind the walker's table of operations. */
#include <stdio.h>
#include <string.h>

#include "model/note.h"
#include "stack/ruby/native.h"
#include "stack/ruby/thread.h"
#include "util/clock.h"
#include "util/i18n.h"
#include "util/intern.h"
#include "util/text.h"

#ifdef __x86_64__
#define MACHINE_IS_SUPPORTED true
#else
#define MACHINE_IS_SUPPORTED false
#endif

enum {
	MOST_PARKED = 100000,
	MOST_CALLS = 4096, /* of a thread that stands still */
	/* A check may fail because Ruby is running; this many times over, it is the layout. */
	MOST_FAILURES = 4,
};

struct ruby {
	struct target *target;
	char version[16];
	struct ruby_range text;
	struct ruby_vm vm; /* with no layout for a Ruby that cannot be read */

	bool discovered; /* all of `vm` */
	uint64_t attached_ns, next_search_ns;
	uint64_t started;  /* a variable that is set once the VM has been built */
	bool proven;	   /* some stack has been named */
	unsigned failures; /* to name one, until then */

	struct ruby_names names;
	struct ruby_calls calls;
	ruby_frame_vec frames;
};

static bool read_exported(struct target *target, const struct mapping *mapping, const char *name,
			  char *out, size_t size)
{
	uint64_t address = target_symbol(target, mapping, name, NULL);

	return address && memory_string(target_memory(target), address, out, size);
}

static bool is_cruby(struct target *target, const struct mapping *mapping)
{
	char engine[8];

	return read_exported(target, mapping, "ruby_engine", engine, sizeof(engine)) &&
	       strcmp(engine, "ruby") == 0;
}

/* The code of libruby, or of the program itself if it has Ruby linked in. */
static const struct mapping *find_interpreter(struct target *target)
{
	const mapping_vec *maps = target_maps(target);
	bool first = true;

	for (size_t i = 0; i < maps->count; i++) {
		const struct mapping *mapping = &maps->at[i];

		if (!mapping->executable || !mapping->inode)
			continue;
		if ((first || strstr(text_basename(mapping->path), "ruby")) &&
		    is_cruby(target, mapping))
			return mapping;
		first = false;
	}
	return NULL;
}

static struct ruby_range section(struct target *target, const struct mapping *mapping,
				 const char *name)
{
	struct ruby_range range = { 0 };

	range.start = target_section(target, mapping, name, &range.size);
	return range;
}

static void *attach(struct target *target)
{
	const struct mapping *mapping = find_interpreter(target);
	struct ruby *ruby;

	if (!mapping)
		return NULL;
	ruby = xcalloc(1, sizeof(*ruby));
	ruby->target = target;
	ruby->vm.memory = target_memory(target);
	read_exported(target, mapping, "ruby_version", ruby->version, sizeof(ruby->version));
	text_make_printable(ruby->version);
	ruby->attached_ns = ruby->names.now_ns = clock_now();
	if (!MACHINE_IS_SUPPORTED) {
		target_add_note(ruby->target, note_make(N_("Ruby %s is read only on x86-64, so "
							   "only native frames are shown."),
							ruby->version));
		return ruby;
	}
	ruby->vm.layout = ruby_layout_for(ruby->version);
	if (!ruby->vm.layout) {
		target_add_note(ruby->target, note_make(N_("This threadtop does not know Ruby %s, "
							   "so only native frames are "
							   "shown."),
							ruby->version));
		return ruby;
	}
	ruby->started = target_symbol(target, mapping, "rb_cComplex", NULL);
	ruby->text = section(target, mapping, ".text");
	ruby->vm.data = section(target, mapping, ".data");
	ruby->vm.bss = section(target, mapping, ".bss");
	return ruby;
}

static void detach(void *state)
{
	struct ruby *ruby = state;

	ruby_names_free(&ruby->names);
	vec_free(&ruby->calls.list);
	vec_free(&ruby->frames);
	free(ruby);
}

static const char *describe(void *state)
{
	const struct ruby *ruby = state;
	char text[32];

	snprintf(text, sizeof(text), "Ruby %s", ruby->version);
	return intern(text);
}

static void note_strange_layout(struct ruby *ruby)
{
	target_add_note(ruby->target, note_make(N_("This build of Ruby %s is not laid out as its "
						   "release is, so only native "
						   "frames are shown."),
						ruby->version));
}

static bool is_readable(const struct ruby *ruby)
{
	return ruby_vm_has_threads(&ruby->vm) && ruby->vm.symbols;
}

/* A search takes about a millisecond, so fruitless ones come ever more seldom. */
static void discover(struct ruby *ruby)
{
	uint64_t now = clock_now();

	if (ruby->discovered || !ruby->vm.layout || now < ruby->next_search_ns)
		return;
	ruby->next_search_ns = now + (now - ruby->attached_ns) / 16;
	for (int i = 0; i < MOST_FAILURES; i++) {
		bool started;

		memory_forget(ruby->vm.memory);
		started = ruby_word(&ruby->vm, ruby->started);
		ruby->discovered = ruby_vm_discover(&ruby->vm);
		if (is_readable(ruby) || !started)
			return;
	}
	note_strange_layout(ruby);
}

static void begin(void *state)
{
	struct ruby *ruby = state;

	ruby->names.now_ns = clock_now();
	discover(ruby);
}

static bool plan(void *state, struct abi_plan *out)
{
	struct ruby *ruby = state;
	const struct ruby_vm *vm = &ruby->vm;
	struct ruby_plan words;

	discover(ruby);
	if (!is_readable(ruby))
		return false;
	words = (struct ruby_plan){
		.tls_module = vm->tls_module,
		.tls_offset = vm->tls_offset,
		.thread_native = vm->layout->thread_native,
		.pthread = vm->layout->pthread,
		.ractor_holder = vm->ractor_threads + vm->layout->gvl_holder,
		.frame_size = vm->layout->frame_size,
	};
	*out = (struct abi_plan){ .interp = ABI_INTERP_RUBY };
	memcpy(out->words, &words, sizeof(words));
	return true;
}

static enum step step(void *state, struct walk *walk)
{
	const struct ruby *ruby = state;

	return ruby->vm.layout ? ruby_native_step(walk, ruby->text) : STEP_NOT_MINE;
}

static void show_gvl(const struct ruby *ruby, struct walk *walk, bool holds, bool awaits)
{
	if (!ruby->vm.knows_gvl)
		return;
	if (holds)
		walk->note = intern(_("holds the GVL"));
	else if (awaits)
		walk->wait = intern("GVL");
}

/* Fills ruby->calls, with none for a thread that is not Ruby's. */
static bool collect_calls(struct ruby *ruby, struct walk *walk)
{
	const struct raw_sample *sample = walk->sample;
	const struct ruby_vm *vm = &ruby->vm;
	uint64_t thread;
	bool holds;

	ruby->calls.list.count = 0;
	if (sample->kind != RAW_STILL) {
		if (ruby_calls_unpack(&ruby->calls, sample->interp, sample->interp_size, &holds))
			show_gvl(ruby, walk, holds, false);
		return true;
	}
	thread = ruby_thread_find(vm, sample->registers.thread_pointer);
	if (!thread)
		return true;
	show_gvl(ruby, walk, ruby_thread_holds_gvl(vm, thread), ruby_thread_awaits_gvl(vm, thread));
	return ruby_calls_read(&ruby->calls, vm, ruby_thread_ec(vm, thread), MOST_CALLS);
}

static bool name_calls(struct ruby *ruby, const struct walk *walk)
{
	struct ruby_calls *calls = &ruby->calls;

	if (walk->sample->late)
		ruby->names.now_ns = clock_now();
	if (calls->list.count && ruby->vm.layout->release < RUBY_RELEASE(3, 2, 0) &&
	    ruby_native_is_pushing_frame(walk))
		memmove(calls->list.at, calls->list.at + 1,
			--calls->list.count * sizeof(*calls->list.at));
	return ruby_names_resolve(&ruby->names, &ruby->vm, calls, &ruby->frames);
}

/* For a stack that made no sense: whether to keep its native frames rather than sample again. */
static bool settle_for_native(struct ruby *ruby, const struct raw_sample *sample)
{
	if (sample->kind == RAW_CREATOR) {
		if (ruby_vm_is_gone(&ruby->vm))
			target_add_note(ruby->target,
					N_("Ruby ended so soon after creating a thread that the "
					   "creator has only native frames."));
		return true;
	}
	if (ruby->proven || ruby_vm_is_gone(&ruby->vm) || ++ruby->failures < MOST_FAILURES)
		return false;
	note_strange_layout(ruby);
	return true;
}

static bool finish(void *state, struct walk *walk)
{
	struct ruby *ruby = state;
	const struct raw_sample *sample = walk->sample;
	uint64_t replaced = ruby->names.replaced;

	if (!is_readable(ruby))
		return true;
	/* A running thread's frames cannot be read afterwards. */
	if (sample->kind == RAW_RUNNING && !sample->interp_size)
		return !ruby_thread_find(&ruby->vm, sample->registers.thread_pointer);
	if (!collect_calls(ruby, walk) || !name_calls(ruby, walk))
		return settle_for_native(ruby, sample);
	/* The thread may have left the old code, and made the new, since the sample. */
	if (sample->kind == RAW_RUNNING && ruby->names.replaced != replaced)
		return false;
	if (ruby->frames.count == 0)
		return true;

	ruby->proven = true;
	ruby_native_merge(walk, &ruby->frames, ruby->names.interpreter);
	if (ruby->calls.cut)
		walk->cut = true;
	else
		ruby_native_hide_cut(walk);
	return true;
}

static const char *thread_name(void *state, UNUSED pid_t own_tid, uint64_t thread_pointer)
{
	const struct ruby *ruby = state;
	uint64_t thread = ruby_thread_find(&ruby->vm, thread_pointer);

	return thread ? ruby_thread_name(&ruby->vm, thread) : NULL;
}

/* Nothing tells whether a thread with no native thread has run, so it is read twice over. */
static bool read_parked(struct ruby *ruby, uint64_t thread, struct ruby_calls *again)
{
	const struct ruby_vm *vm = &ruby->vm;
	struct ruby_calls *calls = &ruby->calls;

	if (ruby_thread_pointer(vm, thread) ||
	    !ruby_calls_read(calls, vm, ruby_thread_ec(vm, thread), MOST_CALLS))
		return false;
	memory_forget(vm->memory);
	return !ruby_thread_pointer(vm, thread) && calls->list.count > 0 &&
	       ruby_calls_read(again, vm, ruby_thread_ec(vm, thread), MOST_CALLS) &&
	       again->list.count == calls->list.count &&
	       !memcmp(again->list.at, calls->list.at, calls->list.count * sizeof(*calls->list.at));
}

/* With RUBY_MN_THREADS=1, a thread that waits gives up its native thread. */
static void each_parked(void *state, parked_fn *visit, void *context)
{
	struct ruby *ruby = state;
	VEC(const struct location *) stack = { 0 };
	struct ruby_calls again = { 0 };
	struct hash seen = { 0 };
	uint64_t thread = 0;

	/* A list that changes while it is read, or is corrupt, can lead in a circle. */
	while (seen.count < MOST_PARKED && (thread = ruby_thread_next(&ruby->vm, thread)) &&
	       !hash_put(&seen, thread, ruby)) {
		if (!read_parked(ruby, thread, &again) ||
		    !ruby_names_resolve(&ruby->names, &ruby->vm, &ruby->calls, &ruby->frames))
			continue;
		stack.count = 0;
		vec_each(frame, &ruby->frames)
			if (frame->location)
				vec_push(&stack, frame->location);
		if (ruby->calls.cut)
			vec_push(&stack, location_cut());
		visit(context, &(struct parked){ .name = ruby_thread_name(&ruby->vm, thread)
								 ?: intern("Thread"),
						 .count = 1,
						 .at = stack.at,
						 .depth = stack.count });
	}
	vec_free(&stack);
	vec_free(&again.list);
	hash_free(&seen, NULL);
}

const struct runtime_ops ruby_runtime = {
	.attach = attach,
	.detach = detach,
	.describe = describe,
	.begin = begin,
	.step = step,
	.finish = finish,
	.thread_name = thread_name,
	.each_parked = each_parked,
	.plan = plan,
};
