/* A mangled symbol. */
#include <stdint.h>
#include <stdlib.h>

#include "object/demangle.h"
#include "util/alloc.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = xstrndup((const char *)data, size);

	demangle(text);
	free(text);
	return 0;
}
