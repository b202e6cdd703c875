#include "format/load.h"

#include <fcntl.h>
#include <string.h>

#include "format/bounds.h"
#include "format/folded.h"
#include "format/foreign.h"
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

static struct profile *read_stream(FILE *stream, const char *name, const char *value,
				   bool summary_only, struct error *err)
{
	struct input *input = input_new(stream, name, err);
	struct profile *profile = profile_new();
	const uint8_t *bytes;
	size_t size = input_peek(input, SNIFFED, &bytes);
	char *head = xstrndup((const char *)bytes, MIN(size, SNIFFED));
	bool done = is_text(bytes, size) ? folded_read(input, profile, value)
					 : pprof_read(input, profile, value, summary_only);
	const char *advice = done ? NULL : foreign_describe(head);

	if (advice)
		error_set(err, "%s: %s", name, advice);
	free(head);
	input_free(input);
	if (done)
		return profile;
	profile_free(profile);
	return NULL;
}

static struct profile *read_path(const char *path, const char *value, bool summary_only,
				 struct error *err)
{
	if (!strcmp(path, "-"))
		return read_stream(stdin, _("standard input"), value, summary_only, err);

	FILE *stream = caller_open_stream(path, O_RDONLY);

	if (!stream) {
		error_set_errno(err, _("cannot open %s"), path);
		return NULL;
	}

	struct profile *profile = read_stream(stream, path, value, summary_only, err);

	fclose(stream);
	return profile;
}

struct profile *load_stream(FILE *stream, const char *name, struct error *err)
{
	return read_stream(stream, name, NULL, false, err);
}

struct profile *load_summary(const char *path, struct error *err)
{
	return read_path(path, NULL, true, err);
}

bool load_check_alike(const struct profile *first, const char *first_name,
		      const struct profile *second, const char *second_name, struct error *err)
{
	if (first->value == second->value && first->unit == second->unit)
		return true;
	return error_set(err,
			 _("%s counts %s (%s) and %s counts %s (%s), so they cannot be merged or "
			   "compared; if they share a value, name it with --value"),
			 first_name, first->value ?: "samples", first->unit ?: "count", second_name,
			 second->value ?: "samples", second->unit ?: "count");
}

static bool merge(struct profile *merged, struct profile *one, const char *name, struct error *err)
{
	unsigned int decimals = MAX(merged->decimals, one->decimals);
	struct profile *coarser = merged->decimals < decimals ? merged : one;

	for (; coarser->decimals < decimals; profile_raise_decimals(coarser, coarser->decimals + 1))
		if (coarser->total > BOUND_TOTAL)
			return error_set(err, _("%s: the counts are too large to merge"), name);
	profile_merge(merged, one, NULL);
	return true;
}

struct profile *load_value(const char *const *paths, size_t count, const char *value,
			   struct error *err)
{
	if (count == 1)
		return read_path(paths[0], value, false, err);

	struct profile *merged = profile_new();

	for (size_t i = 0; i < count; i++) {
		struct profile *one = read_path(paths[i], value, false, err);
		bool added = one &&
			     (!i || load_check_alike(merged, paths[0], one, paths[i], err)) &&
			     merge(merged, one, paths[i], err);

		profile_free(one);
		if (!added) {
			profile_free(merged);
			return NULL;
		}
	}
	return merged;
}

struct profile *load_profiles(const char *const *paths, size_t count, struct error *err)
{
	return load_value(paths, count, NULL, err);
}
