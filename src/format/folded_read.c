#include <ctype.h>
#include <string.h>

#include "format/bounds.h"
#include "format/folded.h"
#include "util/i18n.h"
#include "util/intern.h"

struct span {
	const char *text;
	size_t length;
};

/* A count as it is written: 1.5 is 15 with one decimal. */
struct count {
	uint64_t digits;
	unsigned int decimals;
};

enum column {
	COLUMN_UNSAID, /* the only one, unless every line turns out to have two */
	COLUMN_ONLY,
	COLUMN_OLD,
	COLUMN_NEW,
};

struct reader {
	struct input *input;
	struct profile *profile;
	size_t line_number;
	bool after_return; /* the last line ended in CR, so an LF now ends no other */
	enum column column;
	bool has_single;       /* some line has only one number at its end */
	struct hash locations; /* by the hash of the name */
	VEC(const struct location *) stack;
};

static const uint8_t *find_line_end(const uint8_t *bytes, size_t size)
{
	const uint8_t *feed = memchr(bytes, '\n', size);

	return memchr(bytes, '\r', feed ? (size_t)(feed - bytes) : size) ?: feed;
}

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
		end = find_line_end(bytes + searched, size - searched);
		if ((end ? (size_t)(end - bytes) : size) > MIB(BOUND_RECORD_MIB))
			return input_fail(
				reader->input,
				_("it is too large: line %zu is over the limit of %d MiB"),
				reader->line_number + 1, BOUND_RECORD_MIB);
	}
	*line = (struct span){ (const char *)bytes, end ? (size_t)(end - bytes) : size };
	input_skip(reader->input, line->length + (end != NULL));
	reader->line_number += !(reader->after_return && end == bytes && *end == '\n');
	reader->after_return = end && *end == '\r';
	return size;
}

static bool is_space(char c)
{
	return c == ' ' || c == '\t';
}

static void trim_end(struct span *span)
{
	while (span->length && is_space(span->text[span->length - 1]))
		span->length--;
}

static size_t skip_digits_back(const char *text, size_t end)
{
	while (end && isdigit((unsigned char)text[end - 1]))
		end--;
	return end;
}

/* What overflows becomes the largest. */
static uint64_t times_ten_plus(uint64_t number, unsigned int digit)
{
	return number > BOUND_TOTAL ? UINT64_MAX - 1 : 10 * number + digit;
}

/* Takes the count off the end of the line. */
static bool take_count(struct span *line, struct count *count)
{
	const char *text = line->text;
	size_t end = line->length, start = skip_digits_back(text, end), point = end;

	if (start && text[start - 1] == '.') {
		point = start - 1;
		start = skip_digits_back(text, point);
	}
	if (!start || end - start <= (point < end) || !is_space(text[start - 1]))
		return false;
	while (end > point + 1 && text[end - 1] == '0')
		end--;
	*count = (struct count){ 0 };
	for (size_t i = start; i < end; i++) {
		if (i > point + BOUND_DECIMALS) {
			count->digits += text[i] >= '5';
			break;
		}
		if (i != point)
			count->digits = times_ten_plus(count->digits, text[i] - '0');
		count->decimals += i > point;
	}
	line->length = start;
	trim_end(line);
	return true;
}

static bool take_column(struct reader *reader, struct span *line, struct count *count)
{
	struct count old;

	if (!take_count(line, count))
		return false;

	struct span rest = *line;
	bool has_two = take_count(&rest, &old);

	reader->has_single |= !has_two;
	if (reader->column < COLUMN_OLD)
		return true;
	if (!has_two)
		return input_fail(reader->input,
				  _("line %zu has one count, so --value does not apply"),
				  reader->line_number);
	*line = rest;
	if (reader->column == COLUMN_OLD)
		*count = old;
	return true;
}

/* Brings the count and the profile to the same number of decimals. */
static bool align(struct reader *reader, struct count *count)
{
	struct profile *profile = reader->profile;

	while (profile->decimals < count->decimals) {
		if (!input_count_stack(reader->input, 0, 9 * profile->total))
			return false;
		profile_raise_decimals(profile, profile->decimals + 1);
	}
	for (; count->decimals < profile->decimals; count->decimals++)
		count->digits = times_ten_plus(count->digits, 0);
	return true;
}

/* A frame may start with '#' too, as in Ruby; but then its line has a count, and more than a word.
 */
static bool is_comment(struct span line)
{
	struct count count;

	return line.text[0] == '#' && (line.length == 1 || line.text[1] == ' ' ||
				       (!memchr(line.text, ';', line.length) &&
					(line.text[1] != '<' || !take_count(&line, &count))));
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
	struct count count;

	if (reader->line_number == 1 && line.length >= 3 && !memcmp(line.text, "\xef\xbb\xbf", 3))
		line = (struct span){ line.text + 3, line.length - 3 };
	trim_end(&line);
	if (!line.length || is_comment(line))
		return true;
	if (!take_column(reader, &line, &count))
		return reader->profile->samples.count
			       ? input_fail(reader->input,
					    _("line %zu does not end in a count of samples; "
					      "is the file truncated?"),
					    reader->line_number)
			       : input_fail_foreign(reader->input);
	read_stack(reader, line);
	if (!align(reader, &count) ||
	    !input_count_stack(reader->input, reader->stack.count, count.digits))
		return false;
	profile_add(reader->profile, &unlabelled, reader->stack.at, reader->stack.count,
		    count.digits);
	return true;
}

static bool choose_column(struct reader *reader, const char *value)
{
	static const char *const names[] = {
		[COLUMN_ONLY] = "samples", [COLUMN_OLD] = "old", [COLUMN_NEW] = "new"
	};

	for (enum column column = COLUMN_ONLY; value && column <= COLUMN_NEW; column++)
		if (!strcasecmp(value, names[column]))
			reader->column = column;
	return !value || reader->column ||
	       input_fail(reader->input, _("it has no value '%s'; --value takes one of: %s"), value,
			  "samples, old, new");
}

bool folded_read(struct input *input, struct profile *profile, const char *value)
{
	struct reader reader = { .input = input, .profile = profile };
	struct span line = { 0 };

	if (!choose_column(&reader, value))
		return false;
	while (next_line(&reader, &line) && read_line(&reader, line))
		;
	hash_free(&reader.locations, NULL);
	vec_free(&reader.stack);
	if (!profile->samples.count)
		return input_fail(input, _("the file is empty: it holds no stacks"));
	if (reader.column == COLUMN_UNSAID && !reader.has_single)
		return input_fail(input,
				  _("every line has two counts, as in a difference of profiles; "
				    "choose one with --value old or --value new, or give --value "
				    "samples if the first number is part of the name"));
	return !input_has_failed(input);
}
