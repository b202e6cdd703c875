#include <string.h>

#include "format/bounds.h"
#include "format/folded.h"
#include "util/i18n.h"
#include "util/intern.h"

struct span {
	const char *text;
	size_t length;
};

struct reader {
	struct input *input;
	struct profile *profile;
	size_t line_number;
	struct hash locations; /* by the hash of the name */
	VEC(const struct location *) stack;
};

/* False at the end, or on failure. */
static bool next_line(struct reader *reader, struct span *line)
{
	const uint8_t *bytes, *end = NULL;
	size_t size = 0;

	while (!end) {
		size_t searched = size;

		size = input_peek(reader->input, searched + 1, &bytes);
		if (size <= searched)
			break;
		end = memchr(bytes + searched, '\n', size - searched);
		if ((end ? (size_t)(end - bytes) : size) > MIB(BOUND_RECORD_MIB))
			return input_fail(
				reader->input,
				_("it is too large: line %zu is over the limit of %d MiB"),
				reader->line_number + 1, BOUND_RECORD_MIB);
	}
	*line = (struct span){ (const char *)bytes, end ? (size_t)(end - bytes) : size };
	input_skip(reader->input, line->length + (end != NULL));
	reader->line_number++;
	return size;
}

static bool is_space(char c)
{
	return c == ' ' || c == '\t' || c == '\r';
}

static void trim_end(struct span *span)
{
	while (span->length && is_space(span->text[span->length - 1]))
		span->length--;
}

/* Takes the count off the end of the line. One that overflows reads as the largest. */
static bool take_count(struct span *line, uint64_t *count)
{
	size_t start = line->length;

	while (start && line->text[start - 1] >= '0' && line->text[start - 1] <= '9')
		start--;
	if (!start || start == line->length || !is_space(line->text[start - 1]))
		return false;
	*count = 0;
	for (size_t i = start; i < line->length; i++)
		*count = *count > BOUND_TOTAL ? UINT64_MAX : 10 * *count + (line->text[i] - '0');
	line->length = start;
	trim_end(line);
	return true;
}

static bool is_named(const void *item, const void *wanted)
{
	const struct location *location = item;
	const struct span *span = wanted;
	const char *name = location->frames->at[0].name;

	return !strncmp(name, span->text, span->length) && !name[span->length];
}

static const struct location *location_named(struct reader *reader, struct span name)
{
	name.length = strnlen(name.text, MIN(name.length, BOUND_NAME));

	uint64_t key = hash_bytes(name.text, name.length);
	const struct location *location = hash_find(&reader->locations, key, is_named, &name);

	if (!location) {
		struct frame frame = { .name = intern_n(name.text, name.length) };

		location = is_named(location_cut(), &name) ? location_cut()
							   : location_of(0, &frame, 1);
		hash_add(&reader->locations, key, (void *)location);
	}
	return location;
}

static void read_stack(struct reader *reader, struct span line)
{
	reader->stack.count = 0;
	while (line.length && reader->stack.count <= BOUND_DEPTH) {
		const char *mark = memrchr(line.text, ';', line.length);
		const char *start = mark ? mark + 1 : line.text;
		struct span name = { start, line.text + line.length - start };

		if (name.length)
			vec_push(&reader->stack, location_named(reader, name));
		line.length = mark ? mark - line.text : 0;
	}
}

static bool read_line(struct reader *reader, struct span line)
{
	static const struct sample_labels unlabelled = { .state = SAMPLE_UNKNOWN };
	uint64_t count;

	if (reader->line_number == 1 && line.length >= 3 && !memcmp(line.text, "\xef\xbb\xbf", 3))
		line = (struct span){ line.text + 3, line.length - 3 };
	trim_end(&line);
	if (!line.length || (line.text[0] == '#' && (line.length == 1 || line.text[1] == ' ')))
		return true;
	if (!take_count(&line, &count))
		return reader->profile->samples.count
			       ? input_fail(reader->input,
					    _("line %zu does not end in a count of samples; "
					      "is the file truncated?"),
					    reader->line_number)
			       : input_fail_foreign(reader->input);
	read_stack(reader, line);
	if (!input_count_stack(reader->input, reader->stack.count, count))
		return false;
	profile_add(reader->profile, &unlabelled, reader->stack.at, reader->stack.count, count);
	return true;
}

bool folded_read(struct input *input, struct profile *profile)
{
	struct reader reader = { .input = input, .profile = profile };
	struct span line = { 0 };

	while (next_line(&reader, &line) && read_line(&reader, line))
		;
	hash_free(&reader.locations, NULL);
	vec_free(&reader.stack);
	if (!profile->samples.count)
		return input_fail(input, _("the file is empty: it holds no stacks"));
	return !input_has_failed(input);
}
