#include "object/image.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "object/arch.h"
#include "util/macros.h"
#include "util/text.h"

enum {
	MOST_SEGMENTS = 256,
	MOST_NAME_BYTES = 1 << 22,
	MOST_NOTE_BYTES = 1 << 16,
	MOST_NOTE_SECTIONS = 64, /* each is read and kept, and all may be the same bytes */
};

static void start_libelf(void)
{
	elf_version(EV_CURRENT);
}

/* libelf allocates for as many sections as a file claims, and the extended count has no limit. */
static bool is_acceptable(const Elf64_Ehdr *header)
{
	return !memcmp(header->e_ident, ELFMAG, SELFMAG) &&
	       header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_ident[EI_DATA] == ELFDATA2LSB &&
	       header->e_machine == ARCH_MACHINE && header->e_phnum <= MOST_SEGMENTS &&
	       (header->e_shnum || !header->e_shoff);
}

static bool has_sane_names(Elf *elf)
{
	GElf_Shdr header;
	size_t index;

	return elf_getshdrstrndx(elf, &index) || !gelf_getshdr(elf_getscn(elf, index), &header) ||
	       (header.sh_size <= MOST_NAME_BYTES && !(header.sh_flags & SHF_COMPRESSED));
}

Elf *image_open(int fd)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	Elf64_Ehdr header;

	if (pread(fd, &header, sizeof(header), 0) != sizeof(header) || !is_acceptable(&header))
		return NULL;
	pthread_once(&once, start_libelf);

	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);

	if (elf && (elf_kind(elf) != ELF_K_ELF || !has_sane_names(elf))) {
		elf_end(elf);
		return NULL;
	}
	return elf;
}

void image_detach(Elf *elf)
{
	elf_cntl(elf, ELF_C_FDDONE);
}

/* Fills in `header` too. */
static const char *name_of(Elf *elf, Elf_Scn *section, GElf_Shdr *header)
{
	size_t names;

	memset(header, 0, sizeof(*header));
	if (!gelf_getshdr(section, header) || elf_getshdrstrndx(elf, &names))
		return "";
	return elf_strptr(elf, names, header->sh_name) ?: "";
}

Elf_Scn *image_section(Elf *elf, const char *name, GElf_Shdr *header)
{
	GElf_Shdr unwanted;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (!strcmp(name_of(elf, section, header ?: &unwanted), name))
			return section;
	return NULL;
}

uint64_t image_largest_section(Elf *elf, const char *name)
{
	uint64_t largest = 0;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (!strcmp(name_of(elf, section, &header), name))
			largest = MAX(largest, header.sh_size);
	return largest;
}

Elf_Scn *image_section_of_type(Elf *elf, uint32_t type, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, header) && header->sh_type == type)
			return section;
	return NULL;
}

Elf_Data *image_data(Elf_Scn *section)
{
	GElf_Shdr header;

	if (!gelf_getshdr(section, &header) || header.sh_size > IMAGE_MOST_BYTES ||
	    (header.sh_flags & SHF_COMPRESSED))
		return NULL;

	Elf_Data *data = elf_getdata(section, NULL);

	return data && data->d_buf && data->d_size ? data : NULL;
}

/* "info" for ".debug_info"; NULL for a section that is not DWARF. */
static const char *dwarf_name(const char *name)
{
	bool dwarf = text_starts_with(name, ".debug_") || text_starts_with(name, ".zdebug_");

	return dwarf ? strchr(name, '_') + 1 : NULL;
}

bool image_has_dwarf(Elf *elf, const char *name)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *found = dwarf_name(name_of(elf, section, &header));

		if (found && !strcmp(found, name) && header.sh_type != SHT_NOBITS)
			return true;
	}
	return false;
}

static bool is_listed(const char *name, const char *const *list)
{
	while (name && *list && strcmp(name, *list) != 0)
		list++;
	return name && *list;
}

/* 0 for one that is not compressed. To tell, libelf reads and keeps all of one that is. */
static uint64_t inflated_size(Elf_Scn *section, const char *name, const GElf_Shdr *header)
{
	GElf_Chdr compression;
	uint64_t size = 0;

	if (header->sh_flags & SHF_COMPRESSED)
		return gelf_getchdr(section, &compression) ? compression.ch_size : 0;
	if (name[1] != 'z')
		return 0;

	/* The older format: "ZLIB", and the size in big-endian order. */
	const Elf_Data *data = elf_rawdata(section, NULL);

	if (data && data->d_buf && data->d_size >= 4 + sizeof(size))
		memcpy(&size, (const char *)data->d_buf + 4, sizeof(size));
	return be64toh(size);
}

static bool spend(uint64_t *room, uint64_t size)
{
	return !__builtin_sub_overflow(*room, size, room);
}

/* libdw 0.188 trusts a table of strings to end with a NUL. It has inflated them by now. */
static void terminate_strings(Elf *elf)
{
	static const char *const tables[] = { "str", "line_str", NULL };
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!is_listed(dwarf_name(name_of(elf, section, &header)), tables) ||
		    header.sh_type == SHT_NOBITS)
			continue;

		Elf_Data *data = elf_getdata(section, NULL);

		if (data && data->d_buf && data->d_size)
			((char *)data->d_buf)[data->d_size - 1] = '\0';
	}
}

/*
 * libdw reads and inflates every section that it knows, and opens whatever path .gnu_debugaltlink
 * holds. It passes over those that our copy of the headers calls empty.
 */
Dwarf *image_dwarf(Elf *elf, const char *const *wanted, uint64_t most)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *name = name_of(elf, section, &header);

		if (is_listed(dwarf_name(name), wanted)) {
			if (!spend(&most, header.sh_size) ||
			    !spend(&most, inflated_size(section, name, &header))) {
				errno = EFBIG;
				return NULL;
			}
		} else if (strstr(name, "debug")) {
			header.sh_type = SHT_NOBITS;
			gelf_update_shdr(section, &header);
		}
	}

	Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);

	if (dwarf)
		terminate_strings(elf);
	errno = 0;
	return dwarf;
}

static bool find_build_id(Elf_Data *notes, struct build_id *id)
{
	size_t name, content;
	GElf_Nhdr note;

	for (size_t at = 0; notes && (at = gelf_getnote(notes, at, &note, &name, &content));) {
		const char *bytes = notes->d_buf;

		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof(ELF_NOTE_GNU) &&
		    !memcmp(bytes + name, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) &&
		    note.n_descsz <= sizeof(id->bytes)) {
			id->size = note.n_descsz;
			memcpy(id->bytes, bytes + content, id->size);
			return true;
		}
	}
	return false;
}

struct build_id image_build_id(Elf *elf)
{
	struct build_id id = { 0 };
	GElf_Shdr header;
	int tried = 0;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_NOTE ||
		    header.sh_size > MOST_NOTE_BYTES)
			continue;
		if (find_build_id(image_data(section), &id) || ++tried == MOST_NOTE_SECTIONS)
			break;
	}
	return id;
}

struct build_id_text image_spell_build_id(const struct build_id *id)
{
	struct build_id_text hex = { "" };

	for (size_t i = 0; i < id->size; i++)
		snprintf(hex.text + 2 * i, 3, "%02x", id->bytes[i]);
	return hex;
}

struct symbol_table image_symbols(Elf *elf, uint32_t type)
{
	GElf_Shdr header = { 0 };
	const Elf_Data *symbols = image_data(image_section_of_type(elf, type, &header));
	const Elf_Data *strings = symbols ? image_data(elf_getscn(elf, header.sh_link)) : NULL;

	if (!strings || ((const char *)strings->d_buf)[strings->d_size - 1])
		return (struct symbol_table){ 0 };
	return (struct symbol_table){ symbols->d_buf, symbols->d_size / sizeof(Elf64_Sym),
				      strings->d_buf, strings->d_size };
}

const char *image_symbol_name(const struct symbol_table *table, const Elf64_Sym *symbol)
{
	return symbol->st_name < table->strings_size ? table->strings + symbol->st_name : "";
}

static bool find_in_table(struct symbol_table table, const char *name, Elf64_Sym *found)
{
	size_t length = strlen(name);

	for (size_t i = 0; i < table.count; i++) {
		const char *text = image_symbol_name(&table, &table.at[i]);

		/* In .symtab a version is part of the name. */
		if (table.at[i].st_shndx != SHN_UNDEF && !strncmp(text, name, length) &&
		    (!text[length] || text[length] == '@')) {
			*found = table.at[i];
			return true;
		}
	}
	return false;
}

bool image_find_symbol(Elf *elf, const char *name, Elf64_Sym *found)
{
	return find_in_table(image_symbols(elf, SHT_DYNSYM), name, found) ||
	       find_in_table(image_symbols(elf, SHT_SYMTAB), name, found);
}

bool image_is_musl(Elf *elf)
{
	/* The first is in its loader, the second in a static program. */
	Elf64_Sym symbol;

	return image_find_symbol(elf, "__dls3", &symbol) ||
	       image_find_symbol(elf, "__init_libc", &symbol);
}
