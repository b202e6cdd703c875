/* CPython's tables of lines, in each of their formats, and of handlers. */
#include "stack/python/layout.h"
#include "stack/python/lines.h"
#include "util/macros.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const int minors[] = { PYTHON_2, 9, 10, 11 };

	python_handler_depth(data, size, size);
	for (size_t i = 0; i < ARRAY_SIZE(minors); i++) {
		struct python_lines lines = { minors[i], 1, data, size };

		python_lines_find(&lines, size);
		python_lines_find(&lines, UINT64_MAX);
	}
	return 0;
}
