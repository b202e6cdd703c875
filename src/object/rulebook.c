#include "object/rulebook.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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

/* Whether `pattern` starts at most `before` bytes before the address, or `after` bytes after. */
static bool is_near(const struct rulebook *book, int fd, uint64_t address, const char *pattern,
		    size_t length, size_t before, size_t after)
{
	uint8_t code[64];
	size_t got =
		layout_fetch(&book->layout, fd, address - before, code, before + after + length);

	return memmem(code, got, pattern, length);
}

/* The code that calls rt_sigreturn() has no rules in musl, in Go, or in the vDSO of aarch64. */
static bool is_signal_return(const struct rulebook *book, int fd, uint64_t address)
{
#ifdef __x86_64__
	static const char code[] = "\x48\xc7\xc0\x0f\0\0\0\x0f\x05";
#else
	static const char code[] = "\x68\x11\x80\xd2\x01\0\0\xd4";
#endif
	return is_near(book, fd, address, code, sizeof(code) - 1, sizeof(code) - 1, 1);
}

/* glibc's rules stop short of the system call, since they would be wrong in the child. */
static enum rule_kind kind_in_clone(const struct rulebook *book, int fd, uint64_t address)
{
#ifdef __x86_64__
	/* syscall; test %rax,%rax; jl */
	if (is_near(book, fd, address, "\x0f\x05\x48\x85\xc0\x7c", 6, 9, 0))
		return RULE_CLONE;
	/* musl: syscall; test %eax,%eax; jne child; child: xor %ebp,%ebp; pop %rdi; call *%r9 */
	if (is_near(book, fd, address, "\x85\xc0\x75\x0f\x31\xed\x5f", 7, 2, 0))
		return RULE_CLONE;
	if (is_near(book, fd, address, "\x31\xed\x5f\x41\xff\xd1", 6, 14, 0))
		return RULE_BASE;
#else
	/* musl: ldp x1, x0, [sp], #16; blr x1 */
	if (is_near(book, fd, address, "\xe1\x03\xc1\xa8\x20\x00\x3f\xd6", 8, 15, 0))
		return RULE_BASE;
#endif
	return RULE_NONE;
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

	if (is_signal_return(book, source->fd, address))
		return (struct rule){ .kind = RULE_SIGNAL };
	if (go_table_rule(book->go, address, &rule) ||
	    rule_from_cfi(&rule, book->eh_frame, address))
		return rule;
	rule.kind = kind_in_clone(book, source->fd, address);
	if (rule.kind == RULE_NONE && !from_debug_frame(book, source, address, &rule))
		from_code(book, source->fd, address, &rule);
	return rule;
}

bool rulebook_ends_call(const struct rulebook *book, int fd, uint64_t address)
{
#ifdef __x86_64__
	uint8_t code[7];

	layout_fetch(&book->layout, fd, address + 1 - sizeof(code), code, sizeof(code));
	for (size_t i = 0; i + 1 < sizeof(code); i++)
		if (code[i] == 0xff && (code[i + 1] & 0x38) == 0x10)
			return true;
	return code[2] == 0xe8;
#else
	uint32_t code;

	layout_fetch(&book->layout, fd, address - 3, &code, sizeof(code));
	return (code & 0xfc000000) == 0x94000000 || (code & 0xfefff000) == 0xd63f0000;
#endif
}
