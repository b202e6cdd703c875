/* Go's table of functions. A real program is too large to mutate well, so the input gets a file. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "object/golang.h"
#include "util/macros.h"

#ifdef __x86_64__
#define MACHINE EM_X86_64
#else
#define MACHINE EM_AARCH64
#endif

#define NAMES "\0.go.buildinfo\0.gopclntab\0.noptrdata"

struct wrapper {
	Elf64_Ehdr file;
	Elf64_Phdr segment;
	Elf64_Shdr sections[5];
	char names[sizeof(NAMES)];
};

/* Each of Go's three sections is the whole input, at address 0. */
static struct wrapper wrap(size_t size)
{
	Elf64_Shdr input = { .sh_type = SHT_PROGBITS,
			     .sh_offset = sizeof(struct wrapper),
			     .sh_size = size };
	struct wrapper wrapper = {
		.file = { .e_ident = ELFMAG "\2\1\1",
			  .e_machine = MACHINE,
			  .e_version = EV_CURRENT,
			  .e_phoff = offsetof(struct wrapper, segment),
			  .e_shoff = offsetof(struct wrapper, sections),
			  .e_phentsize = sizeof(Elf64_Phdr),
			  .e_phnum = 1,
			  .e_shentsize = sizeof(Elf64_Shdr),
			  .e_shnum = ARRAY_SIZE(wrapper.sections),
			  .e_shstrndx = 1 },
		.segment = { .p_type = PT_LOAD, .p_offset = input.sh_offset, .p_filesz = size },
		.sections = { [1] = { .sh_type = SHT_STRTAB,
				      .sh_offset = offsetof(struct wrapper, names),
				      .sh_size = sizeof(NAMES) } },
		.names = NAMES,
	};

	for (size_t at = 0, i = 2; at + 1 < sizeof(NAMES); at++) {
		input.sh_name = at + 1;
		if (!wrapper.names[at])
			wrapper.sections[i++] = input;
	}
	return wrapper;
}

static void visit(UNUSED void *context, const char *name, UNUSED uint64_t start,
		  UNUSED uint64_t end)
{
	if (strlen(name) >= 1 << 16)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct wrapper wrapper = wrap(size);
	int fd = memfd_create("program", MFD_CLOEXEC);

	if (write(fd, &wrapper, sizeof(wrapper)) < 0 || write(fd, data, size) < 0)
		abort();

	struct go_table *table = go_table_open(fd);
	struct frame frames[8];
	struct rule rule;

	if (table)
		go_table_each_function(table, fd, visit, NULL);
	for (uint64_t address = 0; table && address < 256; address += 15) {
		go_table_rule(table, fd, address, &rule);
		go_table_frames(table, fd, address, frames, ARRAY_SIZE(frames));
	}
	go_table_close(table);
	close(fd);
	return 0;
}
