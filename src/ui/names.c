#include "ui/names.h"

#include <string.h>

#include "util/text.h"

enum {
	PARTS_MOST = 32,
	PARTS_KEPT = 2, /* a class and its method */
	CLASS_ROOM_LEAST = 6,
};

/* Where each package, class and method of a name begins. */
struct parts {
	const char *at[PARTS_MOST];
	size_t count;
};

/* "std::vector<int>::push_back" gives "std::vector<>::push_back". Rust's "<A as B>::f" stays. */
static struct words without_arguments(const char *name)
{
	struct words words;
	size_t used = 0;
	int depth = 0;

	for (const char *at = name; *at && used + 1 < sizeof(words.text); at++) {
		depth -= *at == '>' && depth;
		if (!depth)
			words.text[used++] = *at;
		depth += *at == '<' && at > name && (depth || !strchr(" .:<", at[-1]));
	}
	words.text[used] = '\0';
	return depth ? words_format("%s", name) : words;
}

static struct parts split(const char *name)
{
	struct parts parts = { { name }, 1 };
	int depth = 0;

	/* The dots of "libc.so.6+0x1f" are no packages'. */
	if (strstr(name, "+0x"))
		return parts;
	for (const char *at = name; *at && parts.count < PARTS_MOST; at++) {
		size_t separator = text_starts_with(at, "::") ? 2 : *at == '.' || *at == '/';

		depth += strchr("([{<", *at) ? 1 : strchr(")]}>", *at) && depth ? -1 : 0;
		if (!depth && separator && at > parts.at[parts.count - 1] && at[separator]) {
			parts.at[parts.count++] = at + separator;
			at += separator - 1;
		}
	}
	return parts;
}

/* With the first `count` parts cut to their initials. */
static struct words abbreviate(const struct parts *parts, size_t count)
{
	struct words words = { "" };
	char *end = words.text;

	for (size_t i = 0; i < count; i++) {
		uint32_t initial;
		size_t length = MAX(text_decode_utf8(parts->at[i], &initial), 1);
		size_t separator = parts->at[i + 1][-1] == ':' ? 2 : 1;

		end = mempcpy(mempcpy(end, parts->at[i], length), parts->at[i + 1] - separator,
			      separator);
	}
	return words_format("%s%s", words.text, parts->at[count]);
}

struct words names_keep_end(const char *name, int width)
{
	int excess = pen_measure(name) - width;

	if (excess <= 0)
		return words_format("%s", name);
	name += pen_fitting(name, excess + 1);
	/* The cut may have fallen within a wide character. */
	if (pen_measure(name) >= width)
		name += pen_fitting(name, 2);
	return words_format("%s%s", pen_glyph(GLYPH_ELLIPSIS), name);
}

struct words names_cut_middle(const char *name, int width)
{
	int length = pen_measure(name) > width ? (int)pen_fitting(name, width / 2) : 0;
	struct words head = words_format("%.*s", length, name);

	return words_format("%s%s", head.text,
			    names_keep_end(name + length, width - pen_measure(head.text)).text);
}

/* A method's name that is too long even alone keeps its start, as any other text does. */
static struct words without_packages(const struct parts *parts, int width)
{
	const char *method = parts->at[parts->count - 1];
	const char *both = parts->at[parts->count - MIN(parts->count, PARTS_KEPT)];

	if (pen_measure(both) <= width || pen_measure(method) + CLASS_ROOM_LEAST <= width)
		return names_keep_end(both, width);
	if (pen_measure(method) <= width)
		return words_format("%s", method);
	return words_format("%.*s%s", (int)pen_fitting(method, width - 1), method,
			    width > 0 ? pen_glyph(GLYPH_ELLIPSIS) : "");
}

struct words names_shorten(const char *name, int width)
{
	if (pen_measure(name) <= width)
		return words_format("%s", name);

	struct words bare = without_arguments(name);
	struct parts parts = split(bare.text);

	for (size_t count = 0; count + MIN(parts.count, PARTS_KEPT) <= parts.count; count++) {
		struct words shorter = abbreviate(&parts, count);

		if (pen_measure(shorter.text) <= width)
			return shorter;
	}
	return without_packages(&parts, width);
}

struct words names_brief(const struct frame *frame, int width)
{
	struct words line = frame->line ? words_format(":%u", frame->line) : (struct words){ "" };
	struct words bare = without_arguments(frame->name);
	struct parts parts = split(bare.text);

	return words_format("%s%s", without_packages(&parts, width - pen_measure(line.text)).text,
			    line.text);
}
