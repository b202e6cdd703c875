#include "stack/python/detect.h"

#include <stdio.h>
#include <string.h>

#include "model/note.h"
#include "util/i18n.h"
#include "util/intern.h"
#include "util/text.h"

/* From here on a version's structures are settled. */
#define LEVEL_CANDIDATE 0xc

struct version {
	int minor; /* 0 for all before 3.9 */
	int micro; /* negative where unknown */
	bool settled;
};

const struct mapping *python_find_extension(const struct target *target, const char *prefix)
{
	vec_each(mapping, target_maps(target))
		if (mapping->executable && text_starts_with(text_basename(mapping->path), prefix))
			return mapping;
	return NULL;
}

/* Only the program itself and files named for Python are opened. */
static const struct mapping *find_interpreter(struct target *target)
{
	bool is_program = true;

	vec_each(mapping, target_maps(target)) {
		if (!mapping->executable || !mapping->inode)
			continue;

		const char *name = text_basename(mapping->path);

		if ((is_program || text_starts_with(name, "libpython") ||
		     text_starts_with(name, "python")) &&
		    target_symbol(target, mapping, "PyEval_EvalCode", NULL))
			return mapping;
		is_program = false;
	}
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
	/* Before 3.11 the version is in no variable, but each brought functions of its own. */
	if (target_symbol(target, file, "Py_NewRef", NULL))
		return (struct version){ 10, -1, true };
	if (target_symbol(target, file, "PyFrame_GetCode", NULL))
		return (struct version){ 9, -1, true };
	return (struct version){ 0, -1, true };
}

static const char *name_version(struct version version, bool free_threaded)
{
	char name[32];

	if (!version.minor)
		return intern("CPython");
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

static bool is_readable_machine(void)
{
#ifdef __x86_64__
	return true;
#else
	return false;
#endif
}

/* Chooses the layout. Returns a note on why it cannot, or NULL. */
static const char *choose_layout(struct target *target, struct python_build *build,
				 struct version version)
{
	const char *name = name_version(version, false);

	if (!is_readable_machine())
		return note_make(
			N_("Python frames are read on x86-64 only: showing native frames."));
	if (!version.minor)
		return note_make(N_("This Python is older than 3.9: showing native frames."));
	if (!version.settled || !build->runtime ||
	    !python_layout_choose(&build->layout, version.minor, target_memory(target),
				  build->runtime))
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
	const struct mapping *file = find_interpreter(target);
	uint8_t byte;

	if (!file)
		return false;
	*build = (struct python_build){ .file = *file };
	build->runtime = target_symbol(target, &build->file, "_PyRuntime", NULL);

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
