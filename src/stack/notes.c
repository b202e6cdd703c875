/* Says which files lack names, and how to get them. */
#include <string.h>

#include "model/note.h"
#include "stack/state.h"
#include "util/i18n.h"
#include "util/intern.h"

enum {
	MOST_NOTES = 64,
};

void target_add_note(struct target *target, const char *line)
{
	line = intern(line);
	vec_each(note, &target->notes)
		if (*note == line)
			return;
	if (target->notes.count < MOST_NOTES)
		vec_push(&target->notes, line);
}

static unsigned int lacks_of(const struct region *region, const struct mapping *mapping)
{
	bool is_file = region->binary && mapping->executable && mapping->path[0] == '/';

	return is_file ? namer_lacks(region->binary->names) : 0;
}

static bool wants_debug_file(const struct region *region, const struct mapping *mapping)
{
	return (lacks_of(region, mapping) & (LACKS_SYMBOLS | LACKS_ANSWER)) == LACKS_SYMBOLS &&
	       region->binary->build_id.size;
}

static const char *describe_lack(const struct region *region, const struct mapping *mapping)
{
	unsigned int lacks = lacks_of(region, mapping);

	if (!mapping->executable || mapping->path[0] != '/')
		return NULL;
	if (region->status == BINARY_UNREADABLE)
		return note_make(
			N_("%s cannot be opened, so its frames have no names and may be cut. "
			   "Another user's file needs CAP_SYS_PTRACE, a deleted one "
			   "CAP_SYS_ADMIN."),
			mapping->path);
	if (lacks & LACKS_PROGRESS)
		return note_make(N_("Reading %s or its debug file is blocked, so its frames lack "
				    "names or lines. Check the file system that it is on."),
				 mapping->path);
	if (lacks & LACKS_ANSWER)
		return note_make(
			N_("The debuginfod server has not yet sent the debug information of %s."),
			mapping->path);
	if ((lacks & LACKS_SYMBOLS) && !wants_debug_file(region, mapping))
		return note_make(
			N_("%s is stripped and has no build id, so some frames have no names. "
			   "Run a copy that is not stripped."),
			mapping->path);
	if (lacks & LACKS_MEMORY)
		return note_make(
			N_("The debug information of %s needs more memory than is free, so "
			   "its frames have no lines."),
			mapping->path);
	return NULL;
}

/* These are made afresh each time, since a download may cure them. */
const char *target_note(struct target *target, size_t index)
{
	if (index < target->notes.count)
		return target->notes.at[index];
	index -= target->notes.count;
	for (size_t i = 0; i < target->maps.count; i++) {
		const char *note = describe_lack(&target->regions[i], &target->maps.at[i]);

		if (note && !index--)
			return note;
	}
	return NULL;
}

const char *target_stripped(const struct target *target, size_t index)
{
	for (size_t i = 0; i < target->maps.count; i++)
		if (wants_debug_file(&target->regions[i], &target->maps.at[i]) && !index--)
			return target->maps.at[i].path;
	return NULL;
}
