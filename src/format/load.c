#include "format/load.h"

#include <fcntl.h>
#include <string.h>

#include "format/folded.h"
#include "format/pprof.h"
#include "proc/caller.h"
#include "util/i18n.h"

enum {
	SNIFFED = 1024,
};

/* Text has no byte below the tab. pprof has one in each sample, location and value type. */
static bool is_text(const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < MIN(size, SNIFFED); i++)
		if (bytes[i] < '\t')
			return false;
	return true;
}

static struct profile *read_stream(FILE *stream, const char *name, bool summary_only,
				   struct error *err)
{
	struct input *input = input_new(stream, name, err);
	struct profile *profile = profile_new();
	const uint8_t *bytes;
	size_t size = input_peek(input, SNIFFED, &bytes);
	bool done = is_text(bytes, size) ? folded_read(input, profile)
					 : pprof_read(input, profile, summary_only);

	input_free(input);
	if (done)
		return profile;
	profile_free(profile);
	return NULL;
}

static struct profile *read_path(const char *path, bool summary_only, struct error *err)
{
	if (!strcmp(path, "-"))
		return read_stream(stdin, _("standard input"), summary_only, err);

	FILE *stream = caller_open_stream(path, O_RDONLY);

	if (!stream) {
		error_set_errno(err, _("cannot open %s"), path);
		return NULL;
	}

	struct profile *profile = read_stream(stream, path, summary_only, err);

	fclose(stream);
	return profile;
}

struct profile *load_stream(FILE *stream, const char *name, struct error *err)
{
	return read_stream(stream, name, false, err);
}

struct profile *load_summary(const char *path, struct error *err)
{
	return read_path(path, true, err);
}

struct profile *load_profiles(const char *const *paths, size_t count, struct error *err)
{
	if (count == 1)
		return read_path(paths[0], false, err);

	struct profile *merged = profile_new();

	for (size_t i = 0; i < count; i++) {
		struct profile *one = read_path(paths[i], false, err);

		if (!one) {
			profile_free(merged);
			return NULL;
		}
		profile_merge(merged, one, NULL);
		profile_free(one);
	}
	return merged;
}
