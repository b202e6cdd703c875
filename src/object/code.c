#include "object/code.h"

#include <string.h>

#include "object/functions.h"
#include "object/layout.h"

enum {
	MOST_CODE_BYTES = 16 << 20,
};

/* A byte for each byte of code, set where a function starts. */
struct marks {
	const struct code *code;
	uint8_t *at;
	span_vec listed; /* functions whose extent the file gives */
};

static void mark(struct marks *marks, uint64_t address)
{
	if (address - marks->code->address >= marks->code->size)
		return;

	/* Within a function, what is pointed at is the label of a computed goto. */
	const struct span *listed = spans_find(&marks->listed, address);

	if (!listed || listed->start == address)
		marks->at[address - marks->code->address] = true;
}

static uint64_t next_mark(const struct marks *marks, uint64_t address)
{
	const struct code *code = marks->code;
	uint64_t after = address - code->address + 1;
	const uint8_t *found = memchr(marks->at + after, true, code->size - after);

	return code->address + (found ? (uint64_t)(found - marks->at) : code->size);
}

static void add_symbols(span_vec *listed, struct symbol_table table)
{
	for (size_t i = 0; i < table.count; i++)
		if (ELF64_ST_TYPE(table.at[i].st_info) == STT_FUNC)
			spans_add(listed, table.at[i].st_value, table.at[i].st_size, 0);
}

static void mark_pointers(struct marks *marks, Elf *elf)
{
	GElf_Shdr header;
	Elf_Data *pointers = image_data(image_section_of_type(elf, SHT_RELA, &header));
	GElf_Rela pointer;

	for (int i = 0; pointers && gelf_getrela(pointers, i, &pointer); i++)
		mark(marks, pointer.r_addend);
}

/* What is called or pointed at is a function; then, so is what another function jumps to. */
static void mark_targets(struct marks *marks, bool jumps)
{
	const struct code *code = marks->code;

	for (uint64_t start = code->address, end; start - code->address < code->size; start = end) {
		end = next_mark(marks, start);
		for (uint64_t at = start; at < end;) {
			struct instruction instruction = code_decode(code, at);
			uint64_t target = instruction.target;

			if (jumps ? instruction.flow == FLOW_JUMP &&
					    (target < start || target >= end)
				  : instruction.flow == FLOW_CALL || instruction.flow == FLOW_NEXT)
				mark(marks, target);
			at += instruction.length;
		}
	}
}

static void find_functions(struct code *code, Elf *elf, uint64_t entry)
{
	struct marks marks = { .code = code, .at = xcalloc(code->size, 1) };

	add_symbols(&marks.listed, image_symbols(elf, SHT_DYNSYM));
	add_symbols(&marks.listed, image_symbols(elf, SHT_SYMTAB));
	functions_read(elf, &marks.listed);
	spans_sort(&marks.listed);
	vec_each(function, &marks.listed)
		mark(&marks, function->start);
	mark(&marks, entry);
	mark_pointers(&marks, elf);
	mark_targets(&marks, false);
	mark_targets(&marks, true);
	for (uint64_t start = code->address, end; start - code->address < code->size; start = end) {
		end = next_mark(&marks, start);
		if (marks.at[start - code->address])
			spans_add(&code->functions, start, end - start, 0);
	}
	vec_free(&marks.listed);
	free(marks.at);
}

/* A segment may hold constants too, which would pass for instructions. */
static void find_extent(struct code *code, Elf *elf)
{
	uint64_t low = UINT64_MAX, high = 0;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_EXECINSTR)) {
			low = MIN(low, header.sh_addr);
			high = MAX(high, header.sh_addr + header.sh_size);
		}
	}
	if (low < high && high - low <= MOST_CODE_BYTES && high < INT64_MAX) {
		code->address = low;
		code->size = high - low;
	}
}

void code_read(struct code *code, int fd)
{
	Elf *elf = image_open(fd);
	struct layout layout;

	*code = (struct code){ 0 };
	if (!elf)
		return;
	layout_read(elf, &layout);
	find_extent(code, elf);
	code->bytes = xcalloc(code->size + DECODE_READS, 1);
	code->size = layout_fetch(&layout, fd, code->address, code->bytes, code->size);
	if (code->size)
		find_functions(code, elf, layout.entry);
	elf_end(elf);
}

void code_free(struct code *code)
{
	free(code->bytes);
	vec_free(&code->functions);
	*code = (struct code){ 0 };
}
