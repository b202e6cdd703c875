/* A mangled symbol. */
#include <stdint.h>
#include <stdlib.h>

#include "object/demangle.h"
#include "util/alloc.h"
#include "util/intern.h"

/* Takes the place of the library's, which would keep each of many million names. */
const char *intern(const char *text)
{
	static char *latest;

	free(latest);
	latest = xstrdup(text);
	return latest;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = xstrndup((const char *)data, size);

	demangle(text);
	free(text);
	return 0;
}
