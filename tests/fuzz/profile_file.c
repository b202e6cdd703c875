/*
 * Any bytes as a profile: gzip, pprof or folded stacks. What loads must also go out, and back in.
 */
#include <stdlib.h>

#include "format/load.h"
#include "format/report.h"

static struct profile *load(const void *data, size_t size)
{
	FILE *stream = size ? fmemopen((void *)data, size, "r") : NULL;
	struct profile *profile = stream ? load_stream(stream, "input", NULL) : NULL;

	if (stream)
		fclose(stream);
	return profile;
}

static void write_as(const struct profile *profile, enum report_format format)
{
	struct report report = { .profile = profile, .settings = TREE_SETTINGS_DEFAULT };
	char *bytes;
	size_t size;
	FILE *out = open_memstream(&bytes, &size);

	report_write(&report, format, out);
	fclose(out);
	if (format == REPORT_PPROF) {
		struct profile *again = load(bytes, size);

		if (!again || again->total != profile->total)
			abort();
		profile_free(again);
	}
	free(bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct profile *profile = load(data, size);

	for (enum report_format format = 0; profile && format < REPORT_FORMAT_COUNT; format++)
		write_as(profile, format);
	profile_free(profile);
	return 0;
}
