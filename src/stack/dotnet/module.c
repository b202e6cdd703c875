/* .NET: finds the runtime in a process and its version, and serves the walker. */
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#include "model/note.h"
#include "stack/dotnet/hijack.h"
#include "stack/dotnet/step.h"
#include "stack/dotnet/wait.h"
#include "util/clock.h"
#include "util/i18n.h"
#include "util/intern.h"
#include "util/text.h"

enum {
	MOST_DATA_BYTES = 1 << 20,
	CORE_3 = 3, /* .NET Core 3, whose files have the version 4.700 */
};

#define SEARCH_INTERVAL_NS (20 * NS_PER_MS)

struct dotnet {
	struct target *target;
	struct clr clr; /* with no layout if the version cannot be read */
	const char *description;
	struct clr_stepper stepper;
	struct clr_threads threads;
	struct hijack hijack;
	uint64_t bss, bss_size, next_search_ns; /* for finding the globals */
};

/*
 * A single-file program has the runtime linked in. Other programs are spared the search of their
 * symbols: this one runs code from the runtime's own memory, or from a second place in its file.
 */
static const struct mapping *find_single_file(struct target *target)
{
	const struct mapping *program = target_program(target);
	unsigned places = 0;

	if (!program)
		return NULL;
	vec_each(mapping, target_maps(target))
		places += mapping->executable &&
			  (mapping->path == program->path || clr_owns_mapping(mapping));
	return places > 1 && target_symbol(target, program, "DotNetRuntimeInfo", NULL) ? program
										       : NULL;
}

static const struct mapping *find_runtime(struct target *target)
{
	vec_each(mapping, target_maps(target))
		if (mapping->executable && text_ends_with(mapping->path, "/libcoreclr.so"))
			return mapping;
	return find_single_file(target);
}

/* The number that follows the first `label` in some bytes, or 0. */
static unsigned number_after(const char *bytes, size_t size, const char *label)
{
	const char *found = memmem(bytes, size, label, strlen(label));

	return found ? strtoul(found + strlen(label), NULL, 10) : 0;
}

/* From the string that the build leaves for what(1), or else from the runtime's folder; or 0. */
static unsigned find_major(struct target *target, const struct mapping *runtime)
{
	uint64_t size = 0, address = target_section(target, runtime, ".data", &size);
	unsigned major = 0;
	char *data;

	size = MIN(size, MOST_DATA_BYTES);
	data = xcalloc(size + 1, 1);
	if (address && memory_read_now(target_memory(target), address, data, size))
		major = number_after(data, size, "@(#)Version ");
	if (major == 4)
		major = number_after(data, size, "@(#)Version 4.") == 700 ? CORE_3 : 0;
	free(data);
	return major ? major
		     : number_after(runtime->path, strlen(runtime->path),
				    "/Microsoft.NETCore.App/");
}

static void explain_refusal(const struct dotnet *dotnet, unsigned major)
{
	const char *note;

	if (!ARCH_IS_X86_64)
		note = note_make(N_("Only native frames are shown: .NET is read on x86-64 alone."));
	else if (!major || clr_layout_of(major))
		note = note_make(
			N_("Only native frames are shown: this build of .NET is not known."));
	else
		note = note_make(N_("Only native frames are shown: this is .NET %u, and threadtop "
				    "reads 3.1 to 10."),
				 major);
	target_add_note(dotnet->target, note);
}

static uint64_t library_start(const mapping_vec *maps, const struct mapping *runtime)
{
	vec_each(mapping, maps)
		if (mapping->path == runtime->path && !mapping->offset)
			return mapping->start;
	return 0;
}

static void *attach(struct target *target)
{
	const struct mapping *runtime = find_runtime(target);
	struct dotnet *dotnet;
	uint64_t text_size = 0;
	char description[32];
	unsigned major;

	if (!runtime)
		return NULL;
	dotnet = xcalloc(1, sizeof(*dotnet));
	dotnet->target = target;
	dotnet->clr.memory = target_memory(target);
	dotnet->clr.globals = target_symbol(target, runtime, "g_dacTable", NULL);
	dotnet->clr.library = library_start(target_maps(target), runtime);
	dotnet->bss = target_section(target, runtime, ".bss", &dotnet->bss_size);
	dotnet->hijack.text_start = target_section(target, runtime, ".text", &text_size);
	dotnet->hijack.text_end = dotnet->hijack.text_start + text_size;
	dotnet->stepper.places.clr = &dotnet->clr;
	dotnet->stepper.places.assemblies.target = target;

	major = find_major(target, runtime);
	/* The loader may not have mapped the library's data yet. */
	if (!major && dotnet->clr.globals && !memory_u64(dotnet->clr.memory, dotnet->clr.globals)) {
		free(dotnet);
		return NULL;
	}
	snprintf(description, sizeof(description), ".NET %s%u", major <= CORE_3 ? "Core " : "",
		 major);
	dotnet->description = intern(major ? description : ".NET");
	if (ARCH_IS_X86_64 && (dotnet->clr.globals || major == CORE_3))
		dotnet->clr.layout = clr_layout_of(major);
	if (!dotnet->clr.layout)
		explain_refusal(dotnet, major);
	else if (!dotnet->clr.globals)
		dotnet->clr.globals = clr_find_globals(&dotnet->clr, dotnet->bss, dotnet->bss_size);
	return dotnet;
}

static void detach(void *state)
{
	struct dotnet *dotnet = state;

	place_cache_free(&dotnet->stepper.places);
	clr_threads_free(&dotnet->threads);
	free(dotnet);
}

static const char *describe(void *state)
{
	return ((struct dotnet *)state)->description;
}

static void begin(void *state)
{
	struct dotnet *dotnet = state;

	place_cache_age(&dotnet->stepper.places);
	if (dotnet->clr.layout && !dotnet->clr.globals && clock_now() >= dotnet->next_search_ns) {
		dotnet->clr.globals = clr_find_globals(&dotnet->clr, dotnet->bss, dotnet->bss_size);
		dotnet->next_search_ns = clock_now() + SEARCH_INTERVAL_NS;
	}
}

static enum step step(void *state, struct walk *walk)
{
	struct dotnet *dotnet = state;

	return dotnet->clr.layout ? clr_step(&dotnet->stepper, walk) : STEP_NOT_MINE;
}

static enum step intercept(void *state, struct walk *walk)
{
	struct dotnet *dotnet = state;

	if (!dotnet->clr.layout)
		return STEP_NOT_MINE;
	return hijack_step(&dotnet->hijack, &dotnet->stepper.places, &dotnet->threads, walk);
}

static const char *thread_name(void *state, pid_t own_tid, UNUSED uint64_t thread_pointer)
{
	struct dotnet *dotnet = state;

	if (!dotnet->clr.layout)
		return NULL;
	return clr_threads_name(&dotnet->threads, &dotnet->clr, own_tid, clock_now());
}

static void read_wait(void *state, const struct waiter *waiter, struct wait_reading *reading)
{
	struct dotnet *dotnet = state;
	struct clr_wait_reader reader = { &dotnet->clr, &dotnet->threads,
					  &dotnet->stepper.places.assemblies, clock_now() };

	if (dotnet->clr.layout && waiter->registers->syscall == SYS_futex)
		clr_wait_read(&reader, waiter, reading);
}

const struct runtime_ops dotnet_runtime = {
	.attach = attach,
	.detach = detach,
	.describe = describe,
	.begin = begin,
	.step = step,
	.intercept = intercept,
	.thread_name = thread_name,
	.read_wait = read_wait,
};
