#include "object/functions.h"

#include <string.h>

/*
 * libdw does not decode an entry's range. Compilers for both machines write it as a 32-bit distance
 * and a 32-bit length; a range in any other encoding is of no use here, and does no harm.
 */
static void add_entry(span_vec *functions, const Dwarf_FDE *entry, uint64_t entry_address)
{
	int32_t range[2];

	if (entry->end - entry->start < (ptrdiff_t)sizeof(range))
		return;
	memcpy(range, entry->start, sizeof(range));
	if (range[1] > 0)
		spans_add(functions, entry_address + range[0], range[1], 0);
}

void functions_read(Elf *elf, span_vec *functions)
{
	GElf_Shdr header;
	Elf_Data *data = image_data(image_section(elf, ".eh_frame", &header));
	const unsigned char *ident = (const unsigned char *)elf_getident(elf, NULL);
	Dwarf_CFI_Entry entry;

	if (!data || !ident)
		return;
	for (Dwarf_Off at = 0, next; !dwarf_next_cfi(ident, data, true, at, &next, &entry);
	     at = next)
		if (!dwarf_cfi_cie_p(&entry))
			add_entry(functions, &entry.fde,
				  header.sh_addr +
					  (entry.fde.start - (const uint8_t *)data->d_buf));
	spans_sort(functions);
}
