#include "object/rulebook.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "object/arch.h"
#include "object/golang.h"
#include "object/infer.h"
#include "object/layout.h"
#include "util/vec.h"

struct rulebook {
	struct layout layout;
	Elf *elf;
	Dwarf_CFI *eh_frame;
	struct go_table *go;

	/* Read when the above fail. */
	struct code code;
	bool tried_debug_frame;
	Elf *debug_elf;
	Dwarf *debug_frame;
};

/* Without section headers libdw reads the whole file. Of several indexes it takes the last. */
static bool is_eh_frame_bounded(Elf *elf, int fd)
{
	GElf_Shdr header;
	struct stat status;

	if (!fstat(fd, &status) && (uint64_t)status.st_size <= IMAGE_MOST_BYTES)
		return true;
	return image_section(elf, ".eh_frame", &header) && header.sh_size <= IMAGE_MOST_BYTES &&
	       image_largest_section(elf, ".eh_frame_hdr") <= IMAGE_MOST_BYTES;
}

/* libelf leaks the sections that it has read if it is then asked for the whole file. */
static void open_eh_frame(struct rulebook *book, int fd)
{
	if (book->layout.has_eh_frame && !image_section(book->elf, ".eh_frame", NULL)) {
		Elf *whole = image_open(fd);

		if (!whole)
			return;
		elf_rawfile(whole, NULL);
		elf_end(book->elf);
		book->elf = whole;
	}
	book->eh_frame = dwarf_getcfi_elf(book->elf);
}

struct rulebook *rulebook_open(int fd)
{
	struct rulebook *book = xcalloc(1, sizeof(*book));

	book->elf = image_open(fd);
	if (!book->elf)
		return book;
	layout_read(book->elf, &book->layout);
	if (is_eh_frame_bounded(book->elf, fd))
		open_eh_frame(book, fd);
	image_detach(book->elf);
	book->go = go_table_open(fd);
	return book;
}

void rulebook_close(struct rulebook *book)
{
	if (!book)
		return;
	code_free(&book->code);
	go_table_close(book->go);
	dwarf_end(book->debug_frame);
	elf_end(book->debug_elf);
	dwarf_cfi_end(book->eh_frame);
	elf_end(book->elf);
	free(book);
}

static void load_debug_frame(struct rulebook *book, const struct elf_source *source)
{
	static const char *const wanted[] = { "frame", NULL };
	int separate;
	Elf *elf = debugfile_with_dwarf(source, "frame", &separate);

	if (elf) {
		book->debug_frame = image_dwarf(elf, wanted, IMAGE_MOST_BYTES);
		book->debug_elf = elf;
		image_detach(elf);
	}
	if (separate >= 0)
		close(separate);
}

static bool from_debug_frame(struct rulebook *book, const struct elf_source *source,
			     uint64_t address, struct rule *rule)
{
	if (!book->tried_debug_frame)
		load_debug_frame(book, source);
	book->tried_debug_frame = true;
	return book->debug_frame && rule_from_cfi(rule, dwarf_getcfi(book->debug_frame), address);
}

/* `code` has the address in its middle. */
static enum rule_kind match(const struct arch_pattern *pattern, const uint8_t *code)
{
	while (pattern->bytes && !memmem(code + ARCH_PATTERN_REACH + pattern->first,
					 pattern->last - pattern->first + pattern->length,
					 pattern->bytes, pattern->length))
		pattern++;
	return pattern->kind;
}

static void fetch_around(const struct rulebook *book, int fd, uint64_t address,
			 uint8_t code[2 * ARCH_PATTERN_REACH])
{
	const struct segment *segment = layout_segment(&book->layout, address);
	size_t before = segment ? MIN(address - segment->address, ARCH_PATTERN_REACH) : 0;

	memset(code, 0, ARCH_PATTERN_REACH);
	layout_fetch(&book->layout, fd, address - before, code + ARCH_PATTERN_REACH - before,
		     before + ARCH_PATTERN_REACH);
}

static void from_code(struct rulebook *book, int fd, uint64_t address, struct rule *rule)
{
	if (!book->code.bytes)
		code_read(&book->code, fd);

	const struct span *function = spans_find(&book->code.functions, address);

	if (function && function->start == book->layout.entry)
		rule->kind = RULE_BASE;
	else
		infer_rule(&book->code, address, rule);
}

struct rule rulebook_find(struct rulebook *book, const struct elf_source *source, uint64_t address)
{
	struct rule rule = rule_at_entry();
	uint8_t code[2 * ARCH_PATTERN_REACH];

	fetch_around(book, source->fd, address, code);

	enum rule_kind trampoline = match(arch_trampolines, code);

	if (trampoline != RULE_NONE)
		return (struct rule){ .kind = trampoline };
	if (go_table_rule(book->go, source->fd, address, &rule) ||
	    rule_from_cfi(&rule, book->eh_frame, address))
		return rule;
	rule.kind = match(arch_fallbacks, code);
	if (rule.kind == RULE_NONE && !from_debug_frame(book, source, address, &rule))
		from_code(book, source->fd, address, &rule);
	return rule;
}

bool rulebook_ends_call(const struct rulebook *book, int fd, uint64_t address)
{
	uint8_t code[ARCH_CALL_BYTES];

	layout_fetch(&book->layout, fd, address + 1 - sizeof(code), code, sizeof(code));
	return arch_call_ending(code) != ARCH_NO_CALL;
}
