/* An ELF file: its entry point, unwind rules, symbols, lines and Go table. */
#include <sys/mman.h>
#include <unistd.h>

#include "object/entry.h"
#include "object/golang.h"
#include "object/layout.h"
#include "object/lines.h"
#include "object/rulebook.h"
#include "object/symbols.h"
#include "object/waiting.h"
#include "util/macros.h"

enum {
	PROBES = 32,
};

/* libelf 0.188 leaks the section names of a damaged file whose unwind rules libdw has sought. */
const char *__lsan_default_suppressions(void) /* NOLINT: LeakSanitizer chose the name */
{
	return "leak:libelf.so";
}

static void look_up(const struct elf_source *source, const struct segment *segment)
{
	struct rulebook *book = rulebook_open(source->fd);
	struct symbols *symbols = symbols_open(source);
	struct lines *lines = lines_open(source);
	struct go_table *go = go_table_open(source->fd);
	struct frame frames[8];

	for (uint64_t i = 0, start; i < PROBES; i++) {
		uint64_t address = segment->address + segment->size / PROBES * i;
		struct rule rule = rulebook_find(book, source, address);

		rule_free(&rule);
		rulebook_ends_call(book, source->fd, address);
		symbols_find(symbols, source->fd, address, &start);
		go_table_frames(go, source->fd, address, frames, ARRAY_SIZE(frames));
		if (lines)
			lines_find(lines, address, frames, ARRAY_SIZE(frames));
	}
	go_table_close(go);
	lines_close(lines);
	symbols_close(symbols);
	rulebook_close(book);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* With itself for a root, no path that the input names leads anywhere. */
	int fd = memfd_create("input", 0);
	struct elf_source source = { .fd = fd, .root = fd, .path = "/input" };
	struct layout layout = { 0 };
	struct entry_point entry;
	char path[256];
	Elf *elf = write(fd, data, size) == (ssize_t)size ? image_open(fd) : NULL;

	if (elf)
		layout_read(elf, &layout);
	elf_end(elf);
	entry_find(fd, &entry);
	waiting_free(waiting_read(fd));
	entry_interpreter(fd, path, sizeof(path));
	for (size_t i = 0; i < layout.count; i++)
		if (layout.segments[i].executable)
			look_up(&source, &layout.segments[i]);
	close(fd);
	return 0;
}
