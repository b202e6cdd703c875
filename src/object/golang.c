/* The layouts are those of Go's runtime/symtab.go and runtime/runtime2.go. */
#include "object/golang.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "object/layout.h"
#include "proc/memory.h"
#include "util/alloc.h"
#include "util/intern.h"
#include "util/text.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

enum {
	FLAG_TOP_FRAME = 1,
	FLAG_WRITES_SP = 2,
	PCDATA_INLINE_INDEX = 2,
	FUNCDATA_INLINE_TREE = 3,
	MOST_TABLE_STEPS = 1 << 20,
	MOST_TEXT = 1 << 14,
	INFO_VERSION = 33, /* in .go.buildinfo, after a header and a length */

	/* Words of runtime.moduledata. */
	MODULE_NAMES = 1,
	MODULE_TEXT = 22,
	MODULE_FUNCDATA_1_18 = 38,
	MODULE_FUNCDATA_1_20 = 40,
	MODULE_FUNCDATA_1_27 = 43,
	MODULE_WORDS,
};

struct header {
	uint32_t magic;
	uint16_t padding;
	uint8_t quantum, pointer_size;
	uint64_t function_count, file_count, text;
	uint64_t names, units, files, values, functions; /* offsets from the header */
};

/* The start of runtime._func. */
struct record {
	uint32_t entry, name, arguments, defer_return;
	uint32_t sp_table, file_table, line_table;
	uint32_t pcdata_count, unit;
};

struct function {
	struct record record;
	uint64_t entry;
	uint8_t flags, funcdata_count;
	uint64_t pcdata; /* the offset of its list of tables, which that of its funcdata follows */
};

struct go_table {
	struct layout layout;
	uint64_t offset, size, address; /* in the file */
	uint64_t info_address;
	struct header header;
	uint64_t funcdata; /* the address that funcdata count from; 0 if it was not found */

	/* Of the present look-up. */
	int fd;
	struct memory *pages; /* by their offset in the file */
	struct arena names;
};

const char *go_version_in(const uint8_t info[GO_INFO_BYTES])
{
	char text[GO_INFO_BYTES - INFO_VERSION + 1] = "", name[32];

	memcpy(text, info + INFO_VERSION, sizeof(text) - 1);
	if (!text_starts_with(text, "go1."))
		return intern("Go");
	snprintf(name, sizeof(name), "Go 1.%ld", strtol(text + 4, NULL, 10));
	return intern(name);
}

/* Some linkers leave a pointer zero in the file, for the loader to fill in. */
static void relocate(Elf *elf, Elf_Data *data, uint64_t address)
{
	GElf_Shdr header;
	Elf_Data *entries = image_data(image_section_of_type(elf, SHT_RELA, &header));
	GElf_Rela entry;

	for (int i = 0; entries && data->d_size >= 8 && gelf_getrela(entries, i, &entry); i++)
		if (!GELF_R_SYM(entry.r_info) && entry.r_offset - address <= data->d_size - 8)
			memcpy((char *)data->d_buf + (entry.r_offset - address), &entry.r_addend,
			       8);
}

static bool is_header(const struct header *header, uint64_t size)
{
	return (header->magic == MAGIC_1_18 || header->magic == MAGIC_1_20) && !header->padding &&
	       header->quantum && header->pointer_size == 8 && header->names < size &&
	       header->units < size && header->files < size && header->values < size &&
	       header->functions < size && header->function_count &&
	       header->function_count < (size - header->functions) / 8;
}

static bool read_page(void *context, uint64_t offset, void *out, size_t size)
{
	const struct go_table *table = context;
	ssize_t got = pread(table->fd, out, size, (off_t)offset);

	if (got > 0)
		memset((char *)out + got, 0, size - got);
	return got > 0;
}

static void begin_lookup(struct go_table *table, int fd)
{
	table->fd = fd;
	memory_forget(table->pages);
	arena_free(&table->names);
}

/* What lies beyond the table reads as zeroes. */
static void fetch(const struct go_table *table, uint64_t offset, void *out, size_t size)
{
	if (offset >= table->size || size > table->size - offset ||
	    !memory_read(table->pages, table->offset + offset, out, size))
		memset(out, 0, size);
}

static bool lies_in_file(const GElf_Shdr *section, int fd)
{
	struct stat status;

	return section->sh_type != SHT_NOBITS && section->sh_size <= IMAGE_MOST_BYTES &&
	       !fstat(fd, &status) && section->sh_offset <= (uint64_t)status.st_size &&
	       section->sh_size <= (uint64_t)status.st_size - section->sh_offset;
}

static bool find_header(struct go_table *table, Elf *elf, const char *name)
{
	GElf_Shdr section;

	if (!image_section(elf, name, &section) || !lies_in_file(&section, table->fd))
		return false;
	for (size_t at = 0; at + sizeof(table->header) <= section.sh_size; at += 8) {
		table->offset = section.sh_offset + at;
		table->size = section.sh_size - at;
		table->address = section.sh_addr + at;
		fetch(table, 0, &table->header, sizeof(table->header));
		if (is_header(&table->header, table->size))
			return true;
	}
	return false;
}

/* Go 1.27 kept the magic. Its funcdata lie within the table; before, that word is a small count. */
static uint64_t funcdata_in(const struct go_table *table, const uint64_t words[MODULE_WORDS])
{
	if (table->header.magic == MAGIC_1_18)
		return words[MODULE_FUNCDATA_1_18];
	if (words[MODULE_FUNCDATA_1_27] - table->address < table->size)
		return words[MODULE_FUNCDATA_1_27];
	return words[MODULE_FUNCDATA_1_20];
}

/* It has no symbol in a stripped file, but starts with pointers to the table. */
static bool find_module(struct go_table *table, Elf *elf, const char *name)
{
	GElf_Shdr section;
	Elf_Data *data = image_data(image_section(elf, name, &section));
	uint64_t words[MODULE_WORDS];

	if (!data)
		return false;
	relocate(elf, data, section.sh_addr);
	for (size_t at = 0; at + sizeof(words) <= data->d_size; at += 8) {
		const char *bytes = (const char *)data->d_buf + at;

		if (memcmp(bytes, &table->address, 8) != 0)
			continue;
		memcpy(words, bytes, sizeof(words));
		if (words[MODULE_NAMES] != table->address + table->header.names)
			continue;
		table->header.text = words[MODULE_TEXT];
		table->funcdata = funcdata_in(table, words);
		return true;
	}
	return false;
}

static bool locate(struct go_table *table, Elf *elf)
{
	GElf_Shdr info;

	/* A C linker merges the table of a position-independent program into the last of these. */
	if (!image_section(elf, GO_INFO_SECTION, &info) ||
	    !(find_header(table, elf, ".gopclntab") ||
	      find_header(table, elf, ".data.rel.ro.gopclntab") ||
	      find_header(table, elf, ".data.rel.ro")))
		return false;
	table->info_address = info.sh_addr;
	layout_read(elf, &table->layout);
	/* The header's own address of the code may be left for the loader to fill in. */
	return find_module(table, elf, ".go.module") || find_module(table, elf, ".noptrdata") ||
	       table->header.text;
}

struct go_table *go_table_open(int fd)
{
	struct go_table *table = xcalloc(1, sizeof(*table));
	Elf *elf = image_open(fd);

	table->fd = fd;
	table->pages = memory_open_custom(read_page, table);

	bool found = elf && locate(table, elf);

	elf_end(elf);
	if (found)
		return table;
	go_table_close(table);
	return NULL;
}

void go_table_close(struct go_table *table)
{
	if (!table)
		return;
	memory_close(table->pages);
	arena_free(&table->names);
	free(table);
}

static uint32_t u32_at(const struct go_table *table, uint64_t offset)
{
	uint32_t value;

	fetch(table, offset, &value, sizeof(value));
	return value;
}

static void read_text(const struct go_table *table, uint64_t offset, char text[MOST_TEXT])
{
	if (offset >= table->size || !memory_string(table->pages, table->offset + offset, text,
						    MIN(table->size - offset, MOST_TEXT)))
		text[0] = '\0';
}

/* Until the next look-up. */
static const char *text_at(struct go_table *table, uint64_t offset)
{
	char text[MOST_TEXT];

	read_text(table, offset, text);
	return arena_strdup(&table->names, text);
}

static bool find_function(const struct go_table *table, uint64_t address, struct function *function)
{
	const struct header *header = &table->header;
	uint64_t wanted = address - header->text, low = 0, high = header->function_count;

	if (wanted < u32_at(table, header->functions) ||
	    wanted >= u32_at(table, header->functions + 8 * high))
		return false;
	while (high - low > 1) {
		uint64_t middle = (low + high) / 2;

		if (u32_at(table, header->functions + 8 * middle) <= wanted)
			low = middle;
		else
			high = middle;
	}

	uint64_t at = header->functions + u32_at(table, header->functions + 8 * low + 4);
	uint8_t tail[4];

	fetch(table, at, &function->record, sizeof(function->record));
	at += sizeof(function->record) + (header->magic == MAGIC_1_20 ? 4 : 0); /* its first line */
	fetch(table, at, tail, sizeof(tail));
	function->entry = header->text + function->record.entry;
	function->flags = tail[1];
	function->funcdata_count = tail[3];
	function->pcdata = at + sizeof(tail);
	return true;
}

uint64_t go_table_info_address(const struct go_table *table)
{
	return table->info_address;
}

void go_table_each_function(struct go_table *table, int fd, go_function_fn *visit, void *context)
{
	const struct header *header = &table->header;
	char text[MOST_TEXT];

	begin_lookup(table, fd);
	for (uint64_t i = 0, at = header->functions; i < header->function_count; i++, at += 8) {
		uint64_t record = header->functions + u32_at(table, at + 4);
		uint32_t name = u32_at(table, record + offsetof(struct record, name));

		read_text(table, header->names + name, text);
		visit(context, text, header->text + u32_at(table, at),
		      header->text + u32_at(table, at + 8));
	}
}

static uint32_t take_varint(const struct go_table *table, uint64_t *offset)
{
	uint32_t value = 0;
	uint8_t byte = 0x80;

	for (int shift = 0; shift < 32 && (byte & 0x80); shift += 7) {
		fetch(table, (*offset)++, &byte, 1);
		value |= (uint32_t)(byte & 0x7f) << shift;
	}
	return value;
}

/* A table is pairs of a zigzag change of value and the distance that it holds for. -1 for none. */
static int32_t value_at(const struct go_table *table, const struct function *function,
			uint32_t values, uint64_t address)
{
	uint64_t offset = table->header.values + values, end = function->entry;
	uint32_t value = -1;

	for (int i = 0; values && i < MOST_TABLE_STEPS; i++) {
		uint32_t change = take_varint(table, &offset);

		if (!change && i)
			break;
		value += (change >> 1) ^ -(change & 1);
		end += (uint64_t)take_varint(table, &offset) * table->header.quantum;
		if (address < end)
			return value;
	}
	return -1;
}

static struct rule plain_rule(int32_t size, bool injected)
{
	struct rule rule = rule_at_entry();

	rule.kept = REGISTER_BIT(ABI_FP);
	rule.cfa_offset += size;
	rule.interrupts = injected;
#ifdef __x86_64__
	if (size)
		rule_save(&rule, ABI_FP, -16);
#else
	/* The signal handler that injects a call keeps the link register in 16 bytes of its own. */
	if (injected) {
		rule.cfa_offset += 16;
		rule.kept |= REGISTER_BIT(ABI_LR);
		rule_save(&rule, ABI_LR, -16);
	}
	if (size) {
		rule.return_in_register = false;
		rule.return_offset = -rule.cfa_offset;
		rule_save(&rule, ABI_FP, -rule.cfa_offset - 8);
	}
#endif
	return rule;
}

static enum rule_kind kind_of(const struct function *function, const char *name)
{
	static const struct {
		const char *name;
		enum rule_kind kind;
	} special[] = {
		{ "runtime.mcall", RULE_BASE }, /* the scheduler runs for no goroutine */
		{ "runtime.sigtramp", RULE_PLAIN },
		{ "runtime.clone", RULE_CLONE },
		{ "runtime.morestack", RULE_GO_GROW },
		{ "runtime.asmcgocall", RULE_GO_TO_C },
		{ "runtime.cgocallback", RULE_GO_FROM_C },
	};

	for (size_t i = 0; i < ARRAY_SIZE(special); i++)
		if (!strcmp(name, special[i].name))
			return special[i].kind;
	if (function->flags & FLAG_TOP_FRAME)
		return RULE_BASE;
	return function->flags & FLAG_WRITES_SP ? RULE_GO_SWITCH : RULE_PLAIN;
}

bool go_table_rule(struct go_table *table, int fd, uint64_t address, struct rule *rule)
{
	struct function function;

	if (!table)
		return false;
	begin_lookup(table, fd);
	if (!find_function(table, address, &function))
		return false;

	const char *name = text_at(table, table->header.names + function.record.name);
	int32_t size = value_at(table, &function, function.record.sp_table, address);

	if (size < 0 || size > INT32_MAX / 2)
		return false;
	*rule = plain_rule(size, !strcmp(name, "runtime.asyncPreempt") ||
					 !strcmp(name, "runtime.sigpanic"));
	rule->kind = kind_of(&function, name);
	rule->inferred = rule->kind != RULE_PLAIN;
	rule->into_function = MIN(address - function.entry, UINT16_MAX);
	return true;
}

static struct frame frame_at(struct go_table *table, const struct function *function, uint32_t name,
			     uint64_t address)
{
	const struct header *header = &table->header;
	int32_t file = value_at(table, function, function->record.file_table, address);
	int32_t line = value_at(table, function, function->record.line_table, address);
	struct frame frame = { .name = text_at(table, header->names + name), .line = MAX(line, 0) };

	if (file >= 0) {
		uint64_t slot = header->units + 4 * ((uint64_t)function->record.unit + file);

		frame.file = text_at(table, header->files + u32_at(table, slot));
	}
	return frame;
}

/* The inlined call at an address: its name, and an address that stands for where it was made. */
static bool find_inlined(const struct go_table *table, const struct function *function,
			 uint64_t address, uint32_t *name, uint64_t *caller)
{
	uint64_t funcdata = function->pcdata + 4 * (uint64_t)function->record.pcdata_count;

	if (!table->funcdata || function->record.pcdata_count <= PCDATA_INLINE_INDEX ||
	    function->funcdata_count <= FUNCDATA_INLINE_TREE)
		return false;

	uint32_t indexes = u32_at(table, function->pcdata + 4 * PCDATA_INLINE_INDEX);
	uint32_t tree = u32_at(table, funcdata + 4 * FUNCDATA_INLINE_TREE), call[5];
	int32_t index = value_at(table, function, indexes, address);
	bool old = table->header.magic == MAGIC_1_18;
	size_t size = old ? 20 : 16;

	if (index < 0 || tree == UINT32_MAX ||
	    layout_fetch(&table->layout, table->fd, table->funcdata + tree + index * size, call,
			 size) < size)
		return false;
	*name = call[old ? 3 : 1];
	*caller = function->entry + call[old ? 4 : 2];
	return true;
}

size_t go_table_frames(struct go_table *table, int fd, uint64_t address, struct frame *frames,
		       size_t most)
{
	struct function function;
	size_t count = 0;
	uint64_t caller;
	uint32_t name;

	if (!table || !most)
		return 0;
	begin_lookup(table, fd);
	if (!find_function(table, address, &function))
		return 0;
	while (count + 1 < most && find_inlined(table, &function, address, &name, &caller)) {
		frames[count++] = frame_at(table, &function, name, address);
		address = caller;
	}
	frames[count++] = frame_at(table, &function, function.record.name, address);
	return frames[count - 1].name[0] ? count : 0;
}
