#include <inttypes.h>
#include <string.h>

#include "format/folded.h"
#include "model/paths.h"
#include "util/text.h"

struct writer {
	struct selection *selection;
	struct paths paths;
	bool reading_old;
	const struct step *steps;
	char **spellings; /* by name id */
};

static void count_sample(const struct sample *sample, struct path path, void *context)
{
	struct writer *writer = context;

	paths_add(&writer->paths, writer->selection, sample, path, writer->reading_old);
}

static int compare_paths(const void *left, const void *right, void *context)
{
	const struct step *steps = context;
	struct path a = (*(struct counted_path *const *)left)->path;
	struct path b = (*(struct counted_path *const *)right)->path;

	for (uint32_t i = 0; i < MIN(a.length, b.length); i++)
		if (steps[a.steps[i]].name != steps[b.steps[i]].name)
			return strcmp(steps[a.steps[i]].name, steps[b.steps[i]].name);
	return a.length < b.length ? -1 : a.length > b.length;
}

/* The format has no escapes, so a semicolon within a name becomes a colon. */
static const char *spell(struct writer *writer, const struct step *step)
{
	char **spelling = &writer->spellings[step->name_id];

	if (!*spelling) {
		*spelling = xstrdup(step->name);
		text_make_printable(*spelling);
		for (char *mark = *spelling; (mark = strchr(mark, ';'));)
			*mark = ':';
	}
	return *spelling;
}

static void write_count(uint64_t count, unsigned int decimals, FILE *out)
{
	uint64_t scale = 1;

	for (unsigned int i = 0; i < decimals; i++)
		scale *= 10;
	fprintf(out, " %" PRIu64, count / scale);
	for (; decimals && count % 10 == 0; decimals--, scale /= 10)
		count /= 10;
	if (decimals)
		fprintf(out, ".%0*" PRIu64, (int)decimals, count % scale);
}

static void write_line(struct writer *writer, const struct counted_path *counted,
		       const struct report *report, FILE *out)
{
	for (uint32_t i = 0; i < counted->path.length; i++) {
		if (i)
			putc_unlocked(';', out);
		fputs_unlocked(spell(writer, &writer->steps[counted->path.steps[i]]), out);
	}
	if (report->old)
		write_count(counted->old_count, report->old->decimals, out);
	write_count(counted->count, report->profile->decimals, out);
	putc_unlocked('\n', out);
}

void folded_write(const struct report *report, FILE *out)
{
	struct writer writer = {
		.selection = selection_new(&report->settings, report->old ? SELECTION_COMPARED : 0),
	};
	size_t step_count;

	selection_each(writer.selection, report->profile, count_sample, &writer);
	writer.reading_old = true;
	if (report->old)
		selection_each(writer.selection, report->old, count_sample, &writer);
	writer.steps = selection_steps(writer.selection, &step_count);
	writer.spellings = xcalloc(step_count + 1, sizeof(*writer.spellings));

	if (writer.paths.all.count)
		qsort_r(writer.paths.all.at, writer.paths.all.count, sizeof(*writer.paths.all.at),
			compare_paths, (void *)writer.steps);
	for (size_t i = 0; i < writer.paths.all.count && !ferror(out); i++)
		write_line(&writer, writer.paths.all.at[i], report, out);

	for (size_t i = 0; i < step_count; i++)
		free(writer.spellings[i]);
	free(writer.spellings);
	paths_free(&writer.paths);
	selection_free(writer.selection);
}
