#include "format/json_writer.h"

#include <math.h>

#include "util/clock.h"
#include "util/text.h"

static void put_key(struct json_writer *json, const char *key)
{
	if (json->needs_comma)
		fputs_unlocked(", ", json->out);
	json->needs_comma = true;
	if (!key)
		return;
	putc_unlocked('"', json->out);
	fputs_unlocked(key, json->out);
	fputs_unlocked("\": ", json->out);
}

static void put_word(struct json_writer *json, const char *key, const char *word)
{
	put_key(json, key);
	fputs_unlocked(word, json->out);
}

void json_open(struct json_writer *json, const char *key, char bracket)
{
	put_key(json, key);
	putc_unlocked(bracket, json->out);
	json->needs_comma = false;
}

void json_close(struct json_writer *json, char bracket)
{
	putc_unlocked(bracket, json->out);
	json->needs_comma = true;
}

void json_put_bool(struct json_writer *json, const char *key, bool value)
{
	put_word(json, key, value ? "true" : "false");
}

/* It escapes more than JSON demands, to be safe on a terminal and split only at newlines. */
void json_put_string(struct json_writer *json, const char *key, const char *text)
{
	put_word(json, key, text ? "\"" : "null");
	if (!text)
		return;
	while (*text) {
		uint32_t character = (unsigned char)*text;
		size_t length = character < 0x80 ? 1 : text_decode_utf8(text, &character);
		bool unfit = !length || text_is_control(character);

		if (unfit || (json->for_page && character == '<')) {
			if (unfit && json->for_page)
				putc_unlocked('?', json->out);
			else
				fprintf(json->out, "\\u%04x", length ? character : 0xfffd);
			text += length ? length : 1;
			continue;
		}
		if (character == '"' || character == '\\')
			putc_unlocked('\\', json->out);
		while (length--)
			putc_unlocked(*text++, json->out);
	}
	putc_unlocked('"', json->out);
}

/* `scaled` is the number times ten to the power of `decimals`. */
static void put_fixed(struct json_writer *json, const char *key, int64_t scaled, int decimals)
{
	char text[32], *first = text + sizeof(text) - 1;

	if (scaled < 0) {
		put_word(json, key, "null");
		return;
	}
	*first = '\0';
	for (int digits = 0; scaled || digits <= decimals; digits++, scaled /= 10) {
		if (digits && digits == decimals)
			*--first = '.';
		*--first = (char)('0' + scaled % 10);
	}
	put_word(json, key, first);
}

void json_put_count(struct json_writer *json, const char *key, int64_t value)
{
	put_fixed(json, key, value, 0);
}

void json_put_real(struct json_writer *json, const char *key, double value, int decimals)
{
	for (int i = 0; i < decimals; i++)
		value *= 10;
	put_fixed(json, key, value >= 0 && value < 9e18 ? llround(value) : -1, decimals);
}

void json_put_microseconds(struct json_writer *json, const char *key, int64_t ns)
{
	json_put_real(json, key, (double)ns / 1000, ns < 100000);
}

void json_put_time(struct json_writer *json, const char *key, uint64_t wall_ns, bool microseconds)
{
	time_t seconds = (time_t)(wall_ns / NS_PER_S);
	struct tm utc = { 0 };
	char text[64];

	gmtime_r(&seconds, &utc);

	size_t length = strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%SZ", &utc);

	if (microseconds && length)
		snprintf(text + length - 1, sizeof(text) - length, ".%06dZ",
			 (int)(wall_ns % NS_PER_S / NS_PER_US));
	json_put_string(json, key, text);
}

void json_put_age(struct json_writer *json, const char *key, uint64_t since_ns, uint64_t now_ns)
{
	/* Rounded down, since an age is a lower bound. */
	put_fixed(json, key,
		  since_ns ? (int64_t)((now_ns - MIN(since_ns, now_ns)) / (NS_PER_S / 10)) : -1, 1);
}

void json_put_ids(struct json_writer *json, const char *key, const pid_t *ids, size_t count)
{
	json_open(json, key, '[');
	for (size_t i = 0; i < count; i++)
		json_put_count(json, NULL, ids[i]);
	json_close(json, ']');
}

void json_put_place(struct json_writer *json, const char *file_key, const char *line_key,
		    const struct frame *frame)
{
	json_put_string(json, file_key, frame && frame->file ? text_basename(frame->file) : NULL);
	json_put_count(json, line_key, frame && frame->line ? (int64_t)frame->line : -1);
}

void json_put_origin(struct json_writer *json, const struct origin *origin)
{
	const struct frame *caller = origin->caller;

	json_put_string(json, "start_func", origin->start ? origin->start->name : NULL);
	json_put_place(json, "file", "line", caller);
	json_put_string(json, "path", caller ? caller->file : NULL);
	json_put_string(json, "caller", caller ? caller->name : NULL);
	json_put_place(json, "start_file", "start_line", origin->start);
}
