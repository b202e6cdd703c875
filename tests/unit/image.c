/* Sections may all be the same bytes, so a small file can claim any amount of memory. */
#include "unit.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "object/image.h"

#define NAMES "\0.debug_info"

enum {
	SECTIONS = 1000,
	SECTION_BYTES = 1 << 16,
	ROOM = 100 * SECTION_BYTES,
};

struct file {
	Elf64_Ehdr header;
	Elf64_Shdr sections[SECTIONS];
	uint8_t zeroes[SECTION_BYTES];
	char names[sizeof(NAMES)];
};

static int file_of_copies(uint32_t type, uint64_t flags)
{
	static struct file file;
	int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);

	assert_int_equal(read(fd, &file.header, sizeof(file.header)), sizeof(file.header));
	close(fd);
	file.header.e_phnum = 0;
	file.header.e_shoff = offsetof(struct file, sections);
	file.header.e_shnum = SECTIONS;
	file.header.e_shstrndx = 1;
	file.sections[1] = (Elf64_Shdr){ .sh_type = SHT_STRTAB,
					 .sh_offset = offsetof(struct file, names),
					 .sh_size = sizeof(NAMES) };
	memcpy(file.names, NAMES, sizeof(NAMES));
	for (size_t i = 2; i < SECTIONS; i++)
		file.sections[i] = (Elf64_Shdr){ .sh_name = 1,
						 .sh_type = type,
						 .sh_flags = flags,
						 .sh_offset = offsetof(struct file, zeroes),
						 .sh_size = SECTION_BYTES };
	fd = memfd_create("copies", MFD_CLOEXEC);
	assert_int_equal(write(fd, &file, sizeof(file)), sizeof(file));
	return fd;
}

static void few_notes_are_read(UNUSED void **state)
{
	int fd = file_of_copies(SHT_NOTE, 0);
	Elf *elf = image_open(fd);
	size_t before = mallinfo2().uordblks;

	assert_non_null(elf);
	assert_int_equal(image_build_id(elf).size, 0);
	assert_true(mallinfo2().uordblks < before + ROOM);
	elf_end(elf);
	close(fd);
}

static void compressed_bytes_count_too(UNUSED void **state)
{
	int fd = file_of_copies(SHT_PROGBITS, SHF_COMPRESSED);
	Elf *elf = image_open(fd);

	assert_non_null(elf);
	assert_null(image_dwarf(elf, (const char *const[]){ "info", NULL }, ROOM));
	assert_int_equal(errno, EFBIG);
	elf_end(elf);
	close(fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(few_notes_are_read),
		cmocka_unit_test(compressed_bytes_count_too),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
