#include "object/plt.h"

#include <string.h>

#include "object/arch.h"
#include "util/hash.h"
#include "util/macros.h"

enum {
	STUB_BYTES = 16,
	MOST_STUBS = 1 << 18,
};

static void name_slots(Elf *elf, const char *section, const struct symbol_table *symbols,
		       struct hash *names)
{
	Elf_Data *entries = image_data(image_section(elf, section, NULL));
	GElf_Rela entry;

	for (int i = 0; entries && names->count < MOST_STUBS && gelf_getrela(entries, i, &entry);
	     i++) {
		size_t index = GELF_R_SYM(entry.r_info);

		if (index && index < symbols->count)
			hash_put(names, entry.r_offset,
				 (void *)image_symbol_name(symbols, &symbols->at[index]));
	}
}

static void visit_section(Elf *elf, const char *section, const struct hash *names,
			  plt_visit_fn *visit, void *context)
{
	GElf_Shdr header;
	const Elf_Data *stubs = image_data(image_section(elf, section, &header));

	if (!stubs)
		return;

	size_t size = header.sh_entsize == 8 ? 8 : STUB_BYTES;

	for (size_t at = 0; at + size <= stubs->d_size && at / size < MOST_STUBS; at += size) {
		uint64_t address = header.sh_addr + at;
		uint64_t slot = arch_plt_slot((const uint8_t *)stubs->d_buf + at, size, address);

		visit(context, address, size, hash_get(names, slot) ?: "");
	}
}

void plt_each(Elf *elf, plt_visit_fn *visit, void *context)
{
	static const char *const sections[] = { ".plt", ".plt.sec", ".plt.got" };
	struct symbol_table symbols = image_symbols(elf, SHT_DYNSYM);
	struct hash names = { 0 };

	name_slots(elf, ".rela.plt", &symbols, &names);
	if (image_section(elf, ".plt.got", NULL))
		name_slots(elf, ".rela.dyn", &symbols, &names);
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++)
		visit_section(elf, sections[i], &names, visit, context);
	hash_free(&names, NULL);
}
