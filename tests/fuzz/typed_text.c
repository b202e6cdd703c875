/* A line as a moment, a size, a length of time, and a command line with secrets. */
#include <stdlib.h>
#include <string.h>

#include "model/secrets.h"
#include "model/when.h"
#include "util/alloc.h"
#include "util/clock.h"
#include "util/units.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint64_t now_ns = 1769866200 * NS_PER_S;
	char *text = xstrndup((const char *)data, size);
	uint64_t value, again;

	/* A moment that is spelt out reads back the same, but for years that nobody can type. */
	if (when_parse(text, now_ns, &value, NULL) &&
	    when_parse(when_spell(value).text, now_ns, &again, NULL) &&
	    again != value - value % NS_PER_S)
		abort();
	units_parse_bytes(text, &value);
	units_parse_time(text, &value);
	free(secrets_mask(text));
	free(text);
	return 0;
}
