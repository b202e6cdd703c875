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

/* The cure is the same for all, so it is given once. */
static const char *describe_stripped(struct target *target, const char *path)
{
	target->first_stripped = target->first_stripped ?: path;
	if (path != target->first_stripped)
		return note_make(N_("%s is stripped too."), path);
	return note_make(N_("%s is stripped, so some frames have no names. Install its debug "
			    "symbols (a -dbgsym or -debuginfo package), or set DEBUGINFOD_URLS."),
			 path);
}

static const char *describe_lack(struct target *target, const struct region *region,
				 const struct mapping *mapping)
{
	const struct binary *binary = region->binary;
	unsigned int lacks = binary ? namer_lacks(binary->subject) : 0;

	if (!mapping->executable || mapping->path[0] != '/')
		return NULL;
	if (region->status == BINARY_UNREADABLE)
		return note_make(
			N_("%s cannot be opened, so its frames have no names and may be cut. "
			   "A deleted file needs CAP_SYS_ADMIN."),
			mapping->path);
	if (lacks & LACKS_ANSWER)
		return note_make(
			N_("The debuginfod server has not yet sent the debug information of %s."),
			mapping->path);
	if ((lacks & LACKS_SYMBOLS) && binary->build_id.size)
		return describe_stripped(target, mapping->path);
	if (lacks & LACKS_SYMBOLS)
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
		const char *note = describe_lack(target, &target->regions[i], &target->maps.at[i]);

		if (note && !index--)
			return note;
	}
	return NULL;
}
