#include "object/layout.h"

#include <string.h>
#include <unistd.h>

#include "util/macros.h"

void layout_read(Elf *elf, struct layout *layout)
{
	GElf_Ehdr file;
	GElf_Phdr header;

	memset(layout, 0, sizeof(*layout));
	if (!gelf_getehdr(elf, &file))
		return;
	layout->entry = file.e_entry;
	layout->program = file.e_type == ET_EXEC;
	for (int i = 0; i < file.e_phnum && gelf_getphdr(elf, i, &header); i++) {
		layout->program |= header.p_type == PT_INTERP;
		layout->has_eh_frame |= header.p_type == PT_GNU_EH_FRAME;
		if (header.p_type == PT_GNU_STACK)
			layout->stack_size = header.p_memsz;
		if (header.p_type == PT_LOAD && layout->count < ARRAY_SIZE(layout->segments))
			layout->segments[layout->count++] = (struct segment){
				.address = header.p_vaddr,
				.offset = header.p_offset,
				.size = header.p_filesz,
				.executable = header.p_flags & PF_X,
				.writable = header.p_flags & PF_W,
			};
	}
}

const struct segment *layout_segment(const struct layout *layout, uint64_t address)
{
	for (size_t i = 0; i < layout->count; i++)
		if (address - layout->segments[i].address < layout->segments[i].size)
			return &layout->segments[i];
	return NULL;
}

bool layout_address(const struct layout *layout, uint64_t offset, bool executable,
		    uint64_t *address)
{
	uint64_t page = getpagesize();

	/* Segments may share a page of the file, so the offset alone does not tell them apart. */
	for (size_t i = 0; i < layout->count; i++) {
		const struct segment *segment = &layout->segments[i];

		if (segment->executable == executable && offset >= (segment->offset & -page) &&
		    offset < segment->offset + segment->size) {
			*address = segment->address - segment->offset + offset;
			return true;
		}
	}
	return false;
}

size_t layout_fetch(const struct layout *layout, int fd, uint64_t address, void *out, size_t size)
{
	const struct segment *segment = layout_segment(layout, address);
	ssize_t got = 0;

	if (segment) {
		uint64_t within = address - segment->address;

		got = pread(fd, out, MIN(size, segment->size - within), segment->offset + within);
		got = MAX(got, 0);
	}
	memset((char *)out + got, 0, size - got);
	return got;
}
