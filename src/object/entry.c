#include "object/entry.h"

#include <string.h>
#include <unistd.h>

#include "object/layout.h"

static bool find(Elf *elf, struct entry_point *entry)
{
	struct layout layout;
	Elf64_Sym symbol;

	if (!image_find_symbol(elf, "pthread_create", &symbol) ||
	    ELF64_ST_TYPE(symbol.st_info) != STT_FUNC)
		return false;
	layout_read(elf, &layout);

	const struct segment *segment = layout_segment(&layout, symbol.st_value);

	if (!segment || !segment->executable)
		return false;
	entry->file_offset = symbol.st_value - segment->address + segment->offset;
	entry->musl = image_is_musl(elf);
	return true;
}

bool entry_find(int fd, struct entry_point *entry)
{
	Elf *elf = image_open(fd);
	bool found = elf && find(elf, entry);

	elf_end(elf);
	return found;
}

bool entry_interpreter(int fd, char *out, size_t size)
{
	Elf *elf = image_open(fd);
	GElf_Phdr header;
	bool found = false;

	for (int i = 0; elf && !found && gelf_getphdr(elf, i, &header); i++)
		found = header.p_type == PT_INTERP;
	elf_end(elf);
	return found && header.p_filesz > 1 && header.p_filesz <= size &&
	       pread(fd, out, header.p_filesz, header.p_offset) == (ssize_t)header.p_filesz &&
	       !out[header.p_filesz - 1];
}
