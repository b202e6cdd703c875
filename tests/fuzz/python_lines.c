/* CPython's line tables, in each of their formats. */
#include "stack/python/lines.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	for (int minor = 9; minor <= 11; minor++) {
		struct python_lines lines = { minor, 1, data, size };

		python_lines_find(&lines, size);
		python_lines_find(&lines, UINT64_MAX);
	}
	return 0;
}
