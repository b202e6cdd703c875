/* .NET: finds the runtime in a process and its version, and serves the walker. */
#include <stdio.h>
#include <string.h>

#include "model/note.h"
#include "stack/dotnet/hijack.h"
#include "stack/dotnet/step.h"
#include "stack/dotnet/threads.h"
#include "util/clock.h"
#include "util/i18n.h"
#include "util/intern.h"
#include "util/text.h"

#ifdef __x86_64__
#define IS_X86_64 true
#else
#define IS_X86_64 false
#endif

enum {
	MOST_DATA_BYTES = 1 << 20,
};

struct dotnet {
	struct target *target;
	struct clr clr; /* with no layout if the version cannot be read */
	const char *description;
	struct clr_stepper stepper;
	struct clr_threads threads;
	struct hijack hijack;
};

/* The program is the lowest file that is mapped from its start. */
static const struct mapping *find_program(const mapping_vec *maps)
{
	vec_each(mapping, maps)
		if (!mapping->offset && mapping->path[0] == '/' && !clr_owns_mapping(mapping))
			return mapping;
	return NULL;
}

/*
 * A single-file program has the runtime linked in. Other programs are spared the search of their
 * symbols: this one runs code from the runtime's own memory, or from a second place in its file.
 */
static const struct mapping *find_single_file(struct target *target)
{
	const struct mapping *program = find_program(target_maps(target));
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
	free(data);
	return major ? major
		     : number_after(runtime->path, strlen(runtime->path),
				    "/Microsoft.NETCore.App/");
}

static void explain_refusal(const struct dotnet *dotnet, unsigned major)
{
	const char *note;

	if (!IS_X86_64)
		note = note_make(N_("Only native frames are shown: .NET is read on x86-64 alone."));
	else if (!major || clr_layout_of(major))
		note = note_make(
			N_("Only native frames are shown: this build of .NET is not known."));
	else
		note = note_make(N_("Only native frames are shown: this is .NET %u, and threadtop "
				    "reads 8, 9 and 10."),
				 major);
	target_add_note(dotnet->target, note);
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
	dotnet->hijack.text_start = target_section(target, runtime, ".text", &text_size);
	dotnet->hijack.text_end = dotnet->hijack.text_start + text_size;
	dotnet->stepper.places.clr = &dotnet->clr;
	dotnet->stepper.places.assemblies.target = target;

	major = find_major(target, runtime);
	/* The loader may not have mapped the library's data yet. */
	if (!major && dotnet->clr.globals && !clr_global(&dotnet->clr, 0)) {
		free(dotnet);
		return NULL;
	}
	snprintf(description, sizeof(description), ".NET %u", major);
	dotnet->description = intern(major ? description : ".NET");
	if (IS_X86_64 && dotnet->clr.globals)
		dotnet->clr.layout = clr_layout_of(major);
	if (!dotnet->clr.layout)
		explain_refusal(dotnet, major);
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
	place_cache_age(&((struct dotnet *)state)->stepper.places);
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

const struct runtime_ops dotnet_runtime = {
	.attach = attach,
	.detach = detach,
	.describe = describe,
	.begin = begin,
	.step = step,
	.intercept = intercept,
	.thread_name = thread_name,
};
