#include "stack/python/detect.h"

#include <stdio.h>
#include <string.h>

#include "model/note.h"
#include "stack/interp.h"
#include "util/i18n.h"
#include "util/intern.h"
#include "util/text.h"

/* From here on a version's structures are settled. */
#define LEVEL_CANDIDATE 0xc

struct version {
	int minor; /* 0 for all that are too old */
	int micro; /* negative where unknown */
	bool settled;
};

/* Before 3.11 the version is in no variable, but each brought functions of its own. */
static const struct {
	const char *name;
	int minor;
} first_functions[] = {
	{ "Py_NewRef", 10 },	{ "PyFrame_GetCode", 9 }, { "PyCode_NewWithPosOnlyArgs", 8 },
	{ "PyContext_New", 7 }, { "PyOS_FSPath", 6 },
};

const struct mapping *python_find_extension(const struct target *target, const char *prefix)
{
	vec_each(mapping, target_maps(target))
		if (mapping->executable && text_starts_with(text_basename(mapping->path), prefix))
			return mapping;
	return NULL;
}

static struct version read_version(struct target *target, const struct mapping *file)
{
	uint64_t address = target_symbol(target, file, "Py_Version", NULL);

	if (address) {
		uint32_t hex = memory_u32(target_memory(target), address);

		return (struct version){ (hex >> 16) & 0xff, (hex >> 8) & 0xff,
					 ((hex >> 4) & 0xf) >= LEVEL_CANDIDATE };
	}
	for (size_t i = 0; i < ARRAY_SIZE(first_functions); i++)
		if (target_symbol(target, file, first_functions[i].name, NULL))
			return (struct version){ first_functions[i].minor, -1, true };
	if (target_symbol(target, file, "PyString_FromString", NULL) &&
	    target_symbol(target, file, "PyCapsule_New", NULL))
		return (struct version){ PYTHON_2, -1, true };
	return (struct version){ 0, -1, true };
}

static const char *name_version(struct version version, bool free_threaded)
{
	char name[32];

	if (!version.minor)
		return intern("CPython");
	if (version.minor == PYTHON_2)
		return intern("CPython 2.7");
	if (version.micro < 0)
		snprintf(name, sizeof(name), "CPython 3.%d", version.minor);
	else
		snprintf(name, sizeof(name), "CPython 3.%d.%d%s", version.minor, version.micro,
			 free_threaded ? "t" : "");
	return intern(name);
}

static bool has_size(struct target *target, const struct python_build *build, const char *type,
		     uint64_t size)
{
	uint64_t address = target_symbol(target, &build->file, type, NULL);

	return address &&
	       memory_u64(target_memory(target), address + build->layout.offsets.type_size) == size;
}

/* These sizes are constants of the file, so they can be checked before the interpreter starts. */
static bool matches_layout(struct target *target, const struct python_build *build)
{
	const struct python_offsets *at = &build->layout.offsets;

	return has_size(target, build, "PyCode_Type", at->code_size) &&
	       (!at->frame_object_size ||
		has_size(target, build, "PyFrame_Type", at->frame_object_size));
}

/*
 * The static variable that a function of a few instructions reads, or 0. On x86-64 that is
 * `mov disp(%rip), %reg` or by `cmpq $0, disp(%rip)`.
 */
static uint64_t variable_read_by(struct target *target, const struct mapping *file,
				 const char *function)
{
	uint64_t start = target_symbol(target, file, function, NULL);
	uint8_t code[24];
	int32_t distance;

	if (!start || !memory_read(target_memory(target), start, code, sizeof(code)))
		return 0;
	for (size_t i = 0; i + 8 <= sizeof(code); i++) {
		bool is_move = code[i + 1] == 0x8b && (code[i + 2] & 0xc7) == 0x05;
		bool is_compare = code[i + 1] == 0x83 && code[i + 2] == 0x3d;

		if (code[i] == 0x48 && (is_move || is_compare)) {
			memcpy(&distance, code + i + 3, sizeof(distance));
			return start + i + 7 + is_compare + distance;
		}
	}
	return 0;
}

/* Before 3.7 the runtime's state is spread over static variables, whose names are stripped. */
static struct python_roots find_roots(struct target *target, const struct mapping *file, int minor)
{
	if (minor >= 7)
		return (struct python_roots){ .runtime = target_symbol(target, file, "_PyRuntime",
								       NULL) };

	struct python_roots roots = {
		.current = target_symbol(target, file, "_PyThreadState_Current", NULL),
	};

	if (roots.current)
		roots.runtime = variable_read_by(target, file, "PyInterpreterState_Head");
	if (minor == PYTHON_2)
		roots.gil_semaphore = variable_read_by(target, file, "PyEval_ThreadsInitialized");
	/* Python's own code has no other futex there, but a program that embeds it may. */
	else if (strstr(text_basename(file->path), "python"))
		roots.gil_statics.start =
			target_section(target, file, ".bss", &roots.gil_statics.size);
	return roots;
}

/* Chooses the layout. Returns a note on why it cannot, or NULL. */
static const char *choose_layout(struct target *target, struct python_build *build,
				 struct version version)
{
	const char *name = name_version(version, false);

	if (!version.minor)
		return note_make(
			N_("This Python is older than 3.6, and not 2.7: showing native frames."));
	build->roots = find_roots(target, &build->file, version.minor);
	if (!version.settled || !build->roots.runtime ||
	    !python_layout_choose(&build->layout, version.minor, target_memory(target),
				  build->roots.runtime))
		return note_make(N_("This build of %s is unknown to threadtop: showing native "
				    "frames. A newer threadtop may know it."),
				 name);
	if (!matches_layout(target, build))
		return note_make(N_("This %s was built with structures that differ from the usual "
				    "ones: showing native frames."),
				 name);
	return NULL;
}

bool python_detect(struct target *target, struct python_build *build)
{
	const struct mapping *file = interp_find_file(target, "python", "PyEval_EvalCode");
	uint8_t byte;

	if (!file)
		return false;
	*build = (struct python_build){ .file = *file };

	/* The loader may not have mapped its data yet, or the process may have gone. */
	uint64_t type = target_symbol(target, &build->file, "PyCode_Type", NULL);
	const struct mapping *data = maps_find(target_maps(target), type);

	if (!data || !data->writable || !memory_read(target_memory(target), type, &byte, 1))
		return false;

	struct version version = read_version(target, &build->file);
	const char *why_not = choose_layout(target, build, version);

	build->name = name_version(version, build->layout.free_threaded);
	build->readable = !why_not;
	if (why_not)
		target_add_note(target, why_not);
	return true;
}
