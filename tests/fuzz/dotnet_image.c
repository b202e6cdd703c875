/* A .NET assembly: its PE wrapper, its metadata, and a PDB within it. */
#include "stack/dotnet/names.h"
#include "stack/dotnet/pdb.h"
#include "stack/dotnet/pe.h"

static void read_image(const struct pe_image *image)
{
	uint8_t build[METADATA_GUID_SIZE];
	struct pe_symbols symbols;
	struct metadata metadata;

	pe_find_symbols(image, &symbols);
	pdb_free(pdb_inflate(symbols.embedded, symbols.inflated_size, 1 << 20));
	if (!metadata_parse(&metadata, pe_metadata(image)))
		return;
	names_build(&metadata, build);
	names_module(&metadata);
	for (uint32_t type = 0; type < 8; type++)
		for (uint32_t method = 0; method < 16; method++)
			names_method(&metadata, type, method);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	read_image(&(struct pe_image){ span_local(data, size), false });
	read_image(&(struct pe_image){ span_local(data, size), true });
	return 0;
}
