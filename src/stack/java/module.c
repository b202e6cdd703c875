/* Finds HotSpot in a process, waits for it to start, and decides whether it can be read. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#include "model/note.h"
#include "stack/java/parked.h"
#include "stack/java/step.h"
#include "util/i18n.h"
#include "util/intern.h"
#include "util/text.h"

enum {
	OLDEST_VERSION = 8,
	NEWEST_VERSION = 25,
	ARM64_VERSION = 17,
	MOST_PARKED = 1 << 21,
};

enum stage {
	STAGE_LOADING, /* libjvm's tables cannot be read yet */
	STAGE_STARTING,
	STAGE_READY,
	STAGE_REFUSED,
};

struct module {
	struct target *target;
	struct mapping library;
	enum stage stage;
	const char *description;
	struct java_jvm jvm;
};

static void PRINTF_LIKE(2, 3) refuse(struct module *module, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	target_add_note(module->target, note_make_from(format, arguments));
	va_end(arguments);
	module->stage = STAGE_REFUSED;
}

static uint64_t find_symbol(void *context, const char *name)
{
	struct module *module = context;

	return target_symbol(module->target, &module->library, name, NULL);
}

/* The interpreter and the basic classes are in place before the second thread is. */
static bool has_started(const struct java_vm *vm)
{
	return memory_u32(vm->memory, vm->layout.thread_count_at) >= 2;
}

static void read_version(struct module *module)
{
	struct java_vm *vm = &module->jvm.vm;
	char about[32] = "", description[32];

	vm->version = memory_u32(vm->memory, vm->layout.major_version_at);
	/* While there was one code heap, HotSpot had numbers of its own: 25 in Java 8, 24 in 7. */
	if (java_has(vm->layout.heap_at))
		vm->version -= 17;
	memory_string(vm->memory, memory_u64(vm->memory, vm->layout.description_at), about,
		      sizeof(about));
	snprintf(description, sizeof(description), "%s %u",
		 text_starts_with(about, "OpenJDK") ? "OpenJDK" : "Java", vm->version);
	module->description = intern(description);
}

static void open_jvm(struct module *module)
{
	struct java_jvm *jvm = &module->jvm;
	const char *lack = java_layout_lack(&jvm->vm.layout);

	if (java_has(jvm->vm.layout.major_version_at))
		read_version(module);
	if (lack) {
		refuse(module, N_("Java frames are not shown: this JVM does not describe %s."),
		       lack);
	} else if (jvm->vm.version < OLDEST_VERSION || jvm->vm.version > NEWEST_VERSION) {
		refuse(module,
		       N_("Java frames are not shown: this is Java %u, and threadtop reads %d to "
			  "%d."),
		       jvm->vm.version, OLDEST_VERSION, NEWEST_VERSION);
	} else if (!ARCH_IS_X86_64 && jvm->vm.version != ARM64_VERSION) {
		refuse(module,
		       N_("Java frames are not shown: this is Java %u, and on arm64 threadtop "
			  "reads only %d."),
		       jvm->vm.version, ARM64_VERSION);
	} else {
		java_code_open(&jvm->code, &jvm->vm);
		java_interpreter_open(&jvm->interpreter, &jvm->vm);
		java_heap_open(&jvm->heap, &jvm->vm);
		java_threads_open(&jvm->threads, &jvm->heap);
		java_waits_open(&jvm->waits, &jvm->threads);
		module->stage = STAGE_READY;
	}
}

static bool is_ready(struct module *module)
{
	struct java_vm *vm = &module->jvm.vm;

	if (module->stage == STAGE_READY || module->stage == STAGE_REFUSED)
		return module->stage == STAGE_READY;
	if (module->stage == STAGE_STARTING && !has_started(vm))
		return false;
	/* Read again after the start, since C++ initialisers may fill in a part of the tables. */
	if (!java_layout_read(&vm->layout, vm->memory, find_symbol, module))
		return false;
	module->stage = STAGE_STARTING;
	if (!java_has(vm->layout.thread_count_at) || has_started(vm))
		open_jvm(module);
	return module->stage == STAGE_READY;
}

static const struct mapping *find_library(const mapping_vec *maps)
{
	vec_each(mapping, maps)
		if (mapping->executable && !strcmp(text_basename(mapping->path), "libjvm.so"))
			return mapping;
	return NULL;
}

static void *attach(struct target *target)
{
	const struct mapping *library = find_library(target_maps(target));

	if (!library)
		return NULL;

	struct module *module = xcalloc(1, sizeof(*module));

	module->target = target;
	module->library = *library;
	module->description = intern("Java");
	module->jvm.vm.memory = target_memory(target);
	module->jvm.vm.library = library->path;
	if (find_symbol(module, "gHotSpotVMStructs"))
		is_ready(module);
	else
		refuse(module, N_("Java frames are not shown: this JVM is not HotSpot, or its "
				  "libjvm.so cannot be read."));
	return module;
}

static void detach(void *state)
{
	struct module *module = state;

	java_code_close(&module->jvm.code);
	java_interpreter_close(&module->jvm.interpreter);
	java_threads_close(&module->jvm.threads);
	java_waits_close(&module->jvm.waits);
	free(module);
}

static const char *describe(void *state)
{
	struct module *module = state;

	if (module->stage == STAGE_LOADING || module->stage == STAGE_STARTING) {
		memory_forget(module->jvm.vm.memory);
		is_ready(module);
	}
	return module->description;
}

static void begin(void *state)
{
	struct module *module = state;

	if (is_ready(module)) {
		java_code_begin(&module->jvm.code);
		java_interpreter_begin(&module->jvm.interpreter);
		java_threads_begin(&module->jvm.threads);
		java_waits_begin(&module->jvm.waits);
	}
}

static enum step step(void *state, struct walk *walk)
{
	struct module *module = state;

	return module->stage == STAGE_READY ? java_step(&module->jvm, walk) : STEP_NOT_MINE;
}

static bool finish(void *state, struct walk *walk)
{
	struct module *module = state;

	if (module->stage == STAGE_READY)
		java_step_resume(&module->jvm, walk);
	return true;
}

static const char *thread_name(void *state, pid_t own_tid, UNUSED uint64_t thread_pointer)
{
	struct module *module = state;

	return module->stage == STAGE_READY ? java_threads_name(&module->jvm.threads, own_tid)
					    : NULL;
}

static void read_wait(void *state, const struct waiter *waiter, struct wait_reading *reading)
{
	struct module *module = state;

	if (module->stage == STAGE_READY && waiter->registers->syscall == SYS_futex)
		java_waits_read(&module->jvm.waits, waiter, reading);
}

static void each_parked(void *state, parked_fn *visit, void *context)
{
	struct module *module = state;

	if (module->stage == STAGE_READY)
		java_parked_each(&module->jvm, MOST_PARKED, visit, context);
}

const struct runtime_ops java_runtime = {
	.attach = attach,
	.detach = detach,
	.describe = describe,
	.begin = begin,
	.step = step,
	.finish = finish,
	.thread_name = thread_name,
	.read_wait = read_wait,
	.each_parked = each_parked,
};
