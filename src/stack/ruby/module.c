/* CRuby, behind the walker's table of operations. */
#include <stdio.h>
#include <string.h>

#include "model/note.h"
#include "stack/ruby/native.h"
#include "stack/ruby/waits.h"
#include "util/clock.h"
#include "util/i18n.h"
#include "util/intern.h"
#include "util/text.h"

enum {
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
	struct prefetch prefetch;
	struct ruby_index index;
	struct ruby_calls calls, calls_again;
	ruby_frame_vec frames;
	char name[256]; /* of the thread last asked about */
};

static bool read_exported(struct target *target, const struct mapping *mapping, const char *name,
			  char *out, size_t size)
{
	uint64_t address = target_symbol(target, mapping, name, NULL);

	return address && memory_string(target_memory(target), address, out, size);
}

/* The code of libruby, or of the program itself if it has Ruby linked in. */
static const struct mapping *find_interpreter(struct target *target)
{
	const struct mapping *file = interp_find_file(target, "ruby", "ruby_engine");
	char engine[8];

	return file && read_exported(target, file, "ruby_engine", engine, sizeof(engine)) &&
			       !strcmp(engine, "ruby")
		       ? file
		       : NULL;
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
	ruby->vm.prefetch = &ruby->prefetch;
	ruby->prefetch.memory = ruby->vm.memory;
	ruby->index.vm = &ruby->vm;
	read_exported(target, mapping, "ruby_version", ruby->version, sizeof(ruby->version));
	text_make_printable(ruby->version);
	ruby->attached_ns = ruby->names.now_ns = clock_now();
	ruby->vm.layout = ruby_layout_for(ruby->version);
	if (!ruby->vm.layout) {
		target_add_note(ruby->target, note_make(N_("This threadtop does not know Ruby %s, "
							   "so only native frames are "
							   "shown."),
							ruby->version));
		return ruby;
	}
	ruby->started = target_symbol(target, mapping, "rb_cComplex", NULL);
	if (ruby->vm.layout->release < RUBY_RELEASE(3, 0, 0))
		ruby->vm.current_ec =
			target_symbol(target, mapping, "ruby_current_execution_context_ptr", NULL);
	ruby->vm.pthread_offset = target_pthread_offset(target);
	ruby->text = section(target, mapping, ".text");
	ruby->vm.data = section(target, mapping, ".data");
	ruby->vm.bss = section(target, mapping, ".bss");
	return ruby;
}

static void detach(void *state)
{
	struct ruby *ruby = state;

	ruby_names_free(&ruby->names);
	prefetch_free(&ruby->prefetch);
	ruby_index_free(&ruby->index);
	vec_free(&ruby->calls.list);
	vec_free(&ruby->calls_again.list);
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
	ruby->names.rounds.round++;
	ruby_index_forget(&ruby->index);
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
		.current_ec = vm->current_ec,
		.tls_table = RUBY_TCB_DTV,
		.tls_module = vm->tls_module,
		.tls_offset = vm->tls_offset,
		.thread_native = vm->layout->thread_native,
		.pthread = vm->layout->pthread,
		.pthread_offset = vm->pthread_offset,
		.ractor_holder = ruby_vm_gvl_base(vm) + vm->layout->gvl_holder,
		.ractor_taken = ruby_vm_gvl_base(vm) + vm->layout->gvl_taken,
		.ec_thread = vm->layout->ec_thread,
		.frame_size = vm->layout->frame_size,
	};
	*out = (struct abi_plan){ .interp = ABI_INTERP_RUBY };
	memcpy(out->words, &words, sizeof(words));
	return true;
}

static enum step step(void *state, struct walk *walk)
{
	const struct ruby *ruby = state;

	return ARCH_IS_X86_64 && ruby->vm.layout ? ruby_native_step(walk, ruby->text)
						 : STEP_NOT_MINE;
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

/* Nothing tells whether such a thread has run, so its calls are read twice over. */
static bool read_twice(struct ruby *ruby, uint64_t thread)
{
	const struct ruby_vm *vm = &ruby->vm;
	struct ruby_calls *calls = &ruby->calls, *again = &ruby->calls_again;

	if (!ruby_calls_read(calls, vm, ruby_thread_ec(vm, thread), MOST_CALLS))
		return false;
	memory_forget(vm->memory);
	return ruby_calls_read(again, vm, ruby_thread_ec(vm, thread), MOST_CALLS) &&
	       again->list.count == calls->list.count &&
	       (!calls->list.count || !memcmp(again->list.at, calls->list.at,
					      calls->list.count * sizeof(*calls->list.at)));
}

/*
 * Before Ruby 3, BPF finds only the thread that last had the GVL. Any other that runs is in C code,
 * and its calls stand still until it has the GVL again.
 */
static bool read_without_gvl(struct ruby *ruby, uint64_t thread)
{
	const struct ruby_vm *vm = &ruby->vm;

	return vm->current_ec && read_twice(ruby, thread) && ruby_gvl_holder(vm, thread) != thread;
}

/* Starts on the records of a thread that stands still; prefetch_end() follows. 0 if not Ruby's. */
static uint64_t begin_thread(struct ruby *ruby, uint64_t thread_pointer,
			     const struct raw_sample *sample)
{
	if (!ruby_vm_has_threads(&ruby->vm))
		return 0;
	prefetch_begin(&ruby->prefetch, thread_pointer, ruby->names.rounds.round, sample);
	return ruby_index_find(&ruby->index, thread_pointer);
}

/* Fills ruby->calls, with none for a thread that is not Ruby's. */
static bool collect_calls(struct ruby *ruby, struct walk *walk)
{
	const struct raw_sample *sample = walk->sample;
	const struct ruby_vm *vm = &ruby->vm;
	bool holds, whole = true;

	ruby->calls.list.count = 0;
	if (sample->kind != RAW_STILL) {
		if (ruby_calls_unpack(&ruby->calls, sample->interp, sample->interp_size, &holds))
			show_gvl(ruby, walk, holds, false);
		return true;
	}

	uint64_t thread = begin_thread(ruby, sample->registers.thread_pointer, sample);

	if (thread) {
		whole = ruby_calls_read(&ruby->calls, vm, ruby_thread_ec(vm, thread), MOST_CALLS);
		show_gvl(ruby, walk, ruby_gvl_holder(vm, thread) == thread,
			 ruby_thread_awaits_gvl(vm, thread, interp_futex(&sample->registers)));
	}
	prefetch_end(&ruby->prefetch);
	return whole;
}

static bool is_pushing_frame(const struct ruby *ruby, const struct walk *walk)
{
	uint32_t release = ruby->vm.layout->release;

	if (release >= RUBY_RELEASE(3, 0, 0))
		return release < RUBY_RELEASE(3, 2, 0) && ruby_native_is_pushing_frame(walk);
	return walk->sample->kind != RAW_CREATOR && walk->sample->runnable &&
	       ruby_call_is_left_over(&ruby->vm, ruby->calls.list.at[0]);
}

static bool name_calls(struct ruby *ruby, const struct walk *walk)
{
	struct ruby_calls *calls = &ruby->calls;

	if (calls->list.count && is_pushing_frame(ruby, walk))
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

	if (!is_readable(ruby))
		return true;
	if (sample->late)
		ruby_index_forget(&ruby->index);
	interp_naming_begin(&ruby->names.rounds, sample);
	if (sample->kind == RAW_RUNNING && !sample->interp_size) {
		uint64_t thread = ruby_index_find(&ruby->index, sample->registers.thread_pointer);

		if (!thread)
			return true;
		if (!(sample->without_bpf ? read_twice(ruby, thread)
					  : read_without_gvl(ruby, thread)))
			return false;
	} else if (!collect_calls(ruby, walk)) {
		return settle_for_native(ruby, sample);
	}
	if (!name_calls(ruby, walk))
		return settle_for_native(ruby, sample);
	if (!interp_naming_holds(&ruby->names.rounds, sample))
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
	struct ruby *ruby = state;
	uint64_t thread = begin_thread(ruby, thread_pointer, NULL);
	bool named = thread && ruby_thread_name(&ruby->vm, thread, ruby->name, sizeof(ruby->name));

	prefetch_end(&ruby->prefetch);
	return named ? ruby->name : NULL;
}

static void read_thread_wait(struct ruby *ruby, uint64_t thread, const struct waiter *waiter,
			     struct wait_reading *reading)
{
	int fd;
	short events;

	if (!ruby_wait_read(&ruby->index, thread, waiter, reading) &&
	    ruby_thread_watches(&ruby->vm, thread, &fd, &events))
		target_read_descriptor(ruby->target, waiter->tid, fd, events, reading);
}

static void read_wait(void *state, const struct waiter *waiter, struct wait_reading *reading)
{
	struct ruby *ruby = state;
	struct wait *wait = &reading->wait;
	uint64_t thread = begin_thread(ruby, waiter->registers->thread_pointer, NULL);

	if (thread)
		read_thread_wait(ruby, thread, waiter, reading);
	prefetch_end(&ruby->prefetch);
	/* The interruption needs the GVL, and is not seen by a thread that waits in C code. */
	if (wait->endless && wait->kind != WAIT_GVL && wait->kind != WAIT_MUTEX &&
	    ruby_wait_is_timed(waiter->at, waiter->depth))
		wait->endless = false;
}

struct parked_visit {
	struct ruby *ruby;
	parked_fn *visit;
	void *context;
	VEC(const struct location *) stack;
};

static void visit_parked(void *context, uint64_t thread)
{
	static const struct abi_registers none = { .syscall = -1 };
	struct parked_visit *visit = context;
	struct ruby *ruby = visit->ruby;
	const struct ruby_vm *vm = &ruby->vm;

	if (ruby_thread_pointer(vm, thread) || !read_twice(ruby, thread) ||
	    ruby_thread_pointer(vm, thread) || !ruby->calls.list.count ||
	    !ruby_names_resolve(&ruby->names, vm, &ruby->calls, &ruby->frames))
		return;
	visit->stack.count = 0;
	vec_each(frame, &ruby->frames)
		if (frame->location)
			vec_push(&visit->stack, frame->location);
	if (ruby->calls.cut)
		vec_push(&visit->stack, location_cut());

	struct waiter waiter = { .tid = target_pid(ruby->target),
				 .registers = &none,
				 .at = visit->stack.at,
				 .depth = visit->stack.count };
	struct wait_reading reading = { .wait.kind = WAIT_OTHER };
	bool named = ruby_thread_name(vm, thread, ruby->name, sizeof(ruby->name));

	read_thread_wait(ruby, thread, &waiter, &reading);
	visit->visit(
		visit->context,
		&(struct parked){ .name = named ? interp_parked_name(ruby->name) : intern("Thread"),
				  .reason = intern(wait_kind_name(reading.wait.kind)),
				  .kind = reading.wait.kind,
				  .wait_id = reading.wait.id,
				  .count = 1,
				  .at = waiter.at,
				  .depth = waiter.depth });
}

/* With RUBY_MN_THREADS=1, a thread that waits gives up its native thread. */
static void each_parked(void *state, parked_fn *visit, void *context)
{
	struct parked_visit parked = { .ruby = state, .visit = visit, .context = context };

	ruby_threads_each(&parked.ruby->vm, visit_parked, &parked);
	vec_free(&parked.stack);
}

const struct runtime_ops ruby_runtime = {
	.attach = attach,
	.detach = detach,
	.describe = describe,
	.begin = begin,
	.step = step,
	.finish = finish,
	.thread_name = thread_name,
	.read_wait = read_wait,
	.each_parked = each_parked,
	.plan = plan,
};
