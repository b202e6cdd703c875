#include "format/input.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>
#include <zlib.h>

#include "format/bounds.h"
#include "util/i18n.h"
#include "util/units.h"
#include "util/vec.h"

enum {
	CHUNK = 64 * 1024,
	GZIP_WINDOW = MAX_WBITS + 16,
};

struct input {
	FILE *stream;
	const char *name;
	struct error *err;
	bool failed, ended;

	bool compressed;
	bool within_member; /* a gzip file may be several, one after another */
	z_stream zlib;	    /* its next_in and avail_in serve for a plain file too */
	uint8_t raw[CHUNK];
	size_t raw_size, content_size; /* so far */

	VEC(uint8_t) content;
	size_t next; /* in `content` */

	uint64_t records, frames, total;
};

bool input_fail(struct input *input, const char *format, ...)
{
	char cause[sizeof(input->err->text)];
	va_list args;

	if (input->failed)
		return false;
	input->failed = input->ended = true;
	va_start(args, format);
	vsnprintf(cause, sizeof(cause), format, args);
	va_end(args);
	return error_set(input->err, "%s: %s", input->name, cause);
}

bool input_fail_foreign(struct input *input)
{
	return input_fail(input, _("this is not a profile: it is neither pprof nor folded stacks"));
}

bool input_fail_size(struct input *input, int most_mib)
{
	return input_fail(input, _("it is too large: the limit is %d MiB, uncompressed"), most_mib);
}

bool input_has_failed(const struct input *input)
{
	return input->failed;
}

/* False at the end of the file. */
static bool read_raw(struct input *input)
{
	if (input->zlib.avail_in)
		return true;
	input->zlib.next_in = input->raw;
	input->zlib.avail_in = fread(input->raw, 1, sizeof(input->raw), input->stream);
	input->raw_size += input->zlib.avail_in;
	if (ferror(input->stream))
		return input_fail(input, _("cannot read it: %s"), strerror(errno));
	return input->zlib.avail_in;
}

struct input *input_new(FILE *stream, const char *name, struct error *err)
{
	struct input *input = xcalloc(1, sizeof(*input));

	input->stream = stream;
	input->name = name;
	input->err = err;
	input->compressed = read_raw(input) && input->raw[0] == 0x1f && input->raw[1] == 0x8b;
	if (input->compressed && inflateInit2(&input->zlib, GZIP_WINDOW) != Z_OK)
		input_fail(input, _("there is not enough memory to decompress it"));
	return input;
}

void input_free(struct input *input)
{
	if (input->compressed)
		inflateEnd(&input->zlib);
	vec_free(&input->content);
	free(input);
}

static size_t decompress(struct input *input, uint8_t *out)
{
	input->zlib.next_out = out;
	input->zlib.avail_out = CHUNK;

	int status = inflate(&input->zlib, Z_NO_FLUSH);

	input->within_member = status != Z_STREAM_END;
	if (status == Z_STREAM_END)
		inflateReset(&input->zlib);
	else if (status == Z_BUF_ERROR)
		input_fail(input, _("the file is truncated; copy or record it again"));
	else if (status != Z_OK)
		input_fail(input, _("the compressed data is damaged; copy or record it again"));
	return CHUNK - input->zlib.avail_out;
}

static size_t copy_raw(struct input *input, uint8_t *out)
{
	size_t size = input->zlib.avail_in;

	memcpy(out, input->raw, size);
	input->zlib.avail_in = 0;
	return size;
}

static void check_size(struct input *input)
{
	if (input->content_size > MIB(BOUND_CONTENT_MIB))
		input_fail_size(input, BOUND_CONTENT_MIB);
	else if (input->content_size > MIB(BOUND_ANY_RATIO_MIB) &&
		 input->content_size / BOUND_RATIO > input->raw_size)
		input_fail(input,
			   _("it is too large: it expands over %d times, as a gzip bomb does; "
			     "if you trust it, decompress it first"),
			   BOUND_RATIO);
}

static void read_more(struct input *input)
{
	if (!read_raw(input) && !input->within_member) {
		input->ended = true;
		return;
	}
	vec_reserve(&input->content, input->content.count + CHUNK);

	uint8_t *out = input->content.at + input->content.count;
	size_t size = input->compressed ? decompress(input, out) : copy_raw(input, out);

	input->content.count += size;
	input->content_size += size;
	check_size(input);
}

size_t input_peek(struct input *input, size_t least, const uint8_t **bytes)
{
	vec_reserve(&input->content, CHUNK);
	if (input->content.count - input->next < least && !input->ended) {
		input->content.count -= input->next;
		memmove(input->content.at, input->content.at + input->next, input->content.count);
		input->next = 0;
		while (input->content.count < least && !input->ended)
			read_more(input);
	}
	*bytes = input->content.at + input->next;
	return input->failed ? 0 : input->content.count - input->next;
}

void input_skip(struct input *input, size_t count)
{
	input->next += count;
}

size_t input_offset(const struct input *input)
{
	return input->content_size - (input->content.count - input->next);
}

bool input_count_stack(struct input *input, size_t frames, uint64_t count)
{
	if (frames > BOUND_DEPTH)
		return input_fail(input,
				  _("it is too large: the limit on the frames of one stack is %s"),
				  units_grouped(BOUND_DEPTH).text);
	if (count > BOUND_TOTAL - input->total)
		return input_fail(input,
				  _("it is too large: the limit on the sum of the counts is %s"),
				  units_grouped(BOUND_TOTAL).text);
	input->total += count;
	input->frames += frames;
	if (input->frames > BOUND_FRAMES)
		return input_fail(input,
				  _("it is too large: the limit on the frames of all stacks is %s"),
				  units_grouped(BOUND_FRAMES).text);
	if (++input->records > BOUND_RECORDS)
		return input_fail(input,
				  _("it is too large: the limit on the number of stacks is %s"),
				  units_grouped(BOUND_RECORDS).text);
	return true;
}
