/* A portable PDB. */
#include <string.h>

#include "stack/dotnet/pdb.h"
#include "util/alloc.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct pdb *pdb = pdb_new(memcpy(xmalloc(size + !size), data, size), size);
	struct frame frame = { 0 };

	for (uint32_t method = 0; pdb && method < 16; method++) {
		pdb_find_line(pdb, method, method, &frame);
		pdb_find_line(pdb, method, UINT32_MAX, &frame);
	}
	pdb_free(pdb);
	return 0;
}
