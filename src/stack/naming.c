#include "stack/naming.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "model/frame_text.h"
#include "object/golang.h"
#include "object/lines.h"
#include "object/symbols.h"
#include "probe/kernel_names.h"
#include "util/intern.h"
#include "util/macros.h"
#include "util/text.h"

enum {
	MOST_INLINED = 64,
};

struct frame naming_by_offset(const char *path, uint64_t address)
{
	char name[NAME_MAX + 32];

	snprintf(name, sizeof(name), "%.*s+0x%" PRIx64, NAME_MAX, text_basename(path), address);
	return (struct frame){ .name = intern(name), .module = path, .kind = FRAME_NATIVE };
}

void naming_drop(struct naming_tables *tables)
{
	symbols_close(tables->symbols);
	kernel_names_close(tables->kernel);
	go_table_close(tables->go);
	lines_close(tables->lines);
	*tables = (struct naming_tables){ 0 };
}

/* True if the caller must load them. */
static bool claim(struct naming_tables *tables, const struct elf_source *source)
{
	if (tables->loaded && tables->fetched == source->fetched)
		return false;
	naming_drop(tables);
	tables->loaded = true;
	tables->fetched = source->fetched;
	return true;
}

static void load_kernel(struct naming_tables *tables)
{
	tables->kernel = kernel_names_open();
	if (tables->kernel)
		return;

	FILE *file = fopen("/proc/kallsyms", "re");

	tables->symbols = symbols_open_kernel(file);
	if (file)
		fclose(file);
}

static void name_in_kernel(struct naming_tables *tables, const struct elf_source *source,
			   const struct name_request *request)
{
	struct frame frame = request->location->frames->at[0];
	uint64_t start;

	if (claim(tables, source))
		load_kernel(tables);

	const char *name = tables->kernel
				   ? kernel_names_find(tables->kernel, request->address)
				   : symbols_find(tables->symbols, -1, request->address, &start);

	frame.name = name ?: frame.name;
	location_resolve(request->location, &frame, 1);
}

static bool name_as_go(struct go_table *go, const struct elf_source *source,
		       const struct name_request *request)
{
	struct frame frames[MOST_INLINED];
	size_t count =
		go_table_frames(go, source->fd, request->address, frames, ARRAY_SIZE(frames));

	for (size_t i = 0; i < count; i++)
		frames[i].module = source->path;
	if (count)
		location_resolve(request->location, frames, count);
	return count;
}

bool naming_by_symbols(struct naming_tables *tables, const struct elf_source *source,
		       const struct name_request *request)
{
	uint64_t start;

	if (!source->path) {
		name_in_kernel(tables, source, request);
		return false;
	}
	if (claim(tables, source)) {
		tables->symbols = symbols_open(source);
		tables->go = go_table_open(source->fd);
	}
	if (name_as_go(tables->go, source, request))
		return false;

	const char *name = symbols_find(tables->symbols, source->fd, request->address, &start);
	struct frame frame = name ? (struct frame){ .name = name, .module = source->path }
				  : naming_by_offset(source->path, start);

	if (!name && symbols_are_stripped(tables->symbols))
		tables->lacks |= LACKS_SYMBOLS;
	if (request->brief) {
		location_resolve(request->location, &frame, 1);
		return false;
	}
	location_rename(request->location, &frame, 1);
	return true;
}

bool naming_by_lines(struct naming_tables *tables, const struct elf_source *source,
		     const struct name_request *request)
{
	const struct frame_list *present = request->location->frames;
	const struct frame *symbol = &present->at[present->count - 1];
	struct frame frames[MOST_INLINED];
	size_t count = 0;

	if (claim(tables, source) && !(tables->lines = lines_open(source)) && errno == EFBIG)
		tables->lacks |= LACKS_MEMORY;
	if (tables->lines)
		count = lines_find(tables->lines, request->address, frames, ARRAY_SIZE(frames));

	/* DWARF has a function's inner name, where the symbol is the one that its callers use. */
	if (count && (!frames[count - 1].name || !frame_is_unnamed(symbol)))
		frames[count - 1].name = symbol->name;
	for (size_t i = 0; i < count; i++) {
		frames[i].name = frames[i].name ?: "[inlined]";
		frames[i].module = source->path;
	}
	location_resolve(request->location, frames, count);
	return !tables->lines && !tables->lacks;
}
