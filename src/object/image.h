/*
 * Opens an untrusted ELF file with libelf, and reads its sections within bounds.
 *
 * Files are read, never mapped: one that is truncated under a mapping would kill us. What these
 * functions return belongs to the handle, which one thread uses and releases with elf_end(). The
 * descriptor stays the caller's.
 */
#pragma once

#include <elfutils/libdw.h>
#include <gelf.h>
#include <stdbool.h>
#include <stdint.h>

/* The most that is read of any one section that is not DWARF. */
#define IMAGE_MOST_BYTES (UINT64_C(512) << 20)

struct build_id {
	uint8_t size; /* 0 where there is none */
	uint8_t bytes[63];
};

struct build_id_text {
	char text[2 * sizeof((struct build_id){ 0 }.bytes) + 1];
};

/* NULL unless it is a 64-bit program or library for this machine. */
Elf *image_open(int fd);
/* Lets the descriptor be closed. What has not been read by now cannot be. */
void image_detach(Elf *elf);

/* NULL where there is none. `header` may be NULL. */
Elf_Scn *image_section(Elf *elf, const char *name, GElf_Shdr *header);
Elf_Scn *image_section_of_type(Elf *elf, uint32_t type, GElf_Shdr *header);
/* The size of the largest of those that have the name; 0 where there is none. */
uint64_t image_largest_section(Elf *elf, const char *name);
/* NULL for a section that is NULL, empty, unreadable or too large. */
Elf_Data *image_data(Elf_Scn *section);
/* Whether a section such as "info" is there, as .debug_info or .zdebug_info. */
bool image_has_dwarf(Elf *elf, const char *name);
/*
 * Opens only the sections in `wanted`, a list like the names above that ends with NULL. Fails, with
 * errno EFBIG, if they would take more than `most` bytes.
 */
Dwarf *image_dwarf(Elf *elf, const char *const *wanted, uint64_t most);

struct build_id image_build_id(Elf *elf);
struct build_id_text image_spell_build_id(const struct build_id *id);

struct symbol_table {
	const Elf64_Sym *at;
	size_t count;
	const char *strings; /* ends with a NUL */
	size_t strings_size;
};

/* `type` is SHT_SYMTAB or SHT_DYNSYM. The table is empty where there is none. */
struct symbol_table image_symbols(Elf *elf, uint32_t type);
const char *image_symbol_name(const struct symbol_table *table, const Elf64_Sym *symbol);
/* Finds a symbol that the file defines, in either table. */
bool image_find_symbol(Elf *elf, const char *name, Elf64_Sym *found);
/* Whether it is musl's C library, or a program with that linked in. */
bool image_is_musl(Elf *elf);
