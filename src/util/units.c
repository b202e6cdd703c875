#include "util/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "util/i18n.h"
#include "util/macros.h"

struct unit {
	const char *name;
	double size;
	const char *also; /* other spellings that are read, each between blanks */
};

static const struct unit time_units[] = {
	{ "ns", 1, " nsec " },
	{ "us", 1e3, " µs usec " },
	{ "ms", 1e6, " msec msecs millisecond milliseconds " },
	{ "s", 1e9, " sec secs second seconds " },
	{ "m", 60e9, " min mins minute minutes " },
	{ "h", 3600e9, " hr hrs hour hours " },
	{ "d", 86400e9, " day days " },
};

static bool ascii;

void units_use_ascii(bool on)
{
	ascii = on;
}

/* Two or three figures, with a point whatever the locale. */
static struct units_text spell(double value, bool whole, const char *unit)
{
	struct units_text out;
	unsigned int tenths = value < 10 ? (unsigned int)(value * 10 + 0.5) : 100;

	if (tenths < 100 && !whole)
		snprintf(out.text, sizeof(out.text), "%u.%u%s", tenths / 10, tenths % 10, unit);
	else
		snprintf(out.text, sizeof(out.text), "%" PRIu64 "%s", (uint64_t)(value + 0.5),
			 unit);
	return out;
}

struct units_text units_duration(int64_t ns)
{
	size_t i = 0;

	if (ns < 0)
		return (struct units_text){ "-" };
	while (i + 1 < ARRAY_SIZE(time_units) &&
	       ns + time_units[i].size / 2 >= time_units[i + 1].size)
		i++;
	return spell(ns / time_units[i].size, i == 0, i == 1 && !ascii ? "µs" : time_units[i].name);
}

struct units_text units_bytes(int64_t bytes)
{
	static const char *const names[] = { "B", "K", "M", "G", "T", "P", "E" };
	double value = bytes;
	size_t i = 0;

	if (bytes < 0)
		return (struct units_text){ "-" };
	for (; value >= 1023.5; i++)
		value /= 1024;
	return spell(value, i == 0, names[i]);
}

struct units_text units_grouped(uint64_t count)
{
	struct units_text out;
	char digits[24], *next = out.text;
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);
	/* TRANSLATORS: one ASCII character parts the digits. Not a point: that marks fractions. */
	char separator = _("1,000")[1];

	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*next++ = separator;
		*next++ = digits[i];
	}
	*next = '\0';
	return out;
}

static bool take_number(const char **text, double *value)
{
	double scale = 1;
	bool seen = false;

	for (*value = 0; **text >= '0' && **text <= '9'; ++*text, seen = true)
		*value = *value * 10 + (**text - '0');
	if (**text == '.')
		for (++*text; **text >= '0' && **text <= '9'; ++*text, seen = true)
			*value += (**text - '0') * (scale /= 10);
	return seen;
}

static const struct unit *take_unit(const char **text)
{
	size_t length = strcspn(*text, "0123456789. ");
	char word[24];

	snprintf(word, sizeof(word), " %.*s ", (int)MIN(length, 16), *text);
	for (size_t i = 0; length && i < ARRAY_SIZE(time_units); i++) {
		const char *name = time_units[i].name;

		if ((strlen(name) == length && !strncasecmp(*text, name, length)) ||
		    strcasestr(time_units[i].also, word)) {
			*text += length;
			return &time_units[i];
		}
	}
	return NULL;
}

bool units_parse_time(const char *text, uint64_t *ns)
{
	double total = 0, value;
	bool first = true;

	do {
		if (!take_number(&text, &value))
			return false;
		text += strspn(text, " ");

		const struct unit *unit = take_unit(&text);

		if (!unit && (!first || *text))
			return false;
		total += value * (unit ? unit->size : 1e9);
		text += strspn(text, " ");
		first = false;
	} while (*text);
	if (total > 1e18)
		return false;
	*ns = (uint64_t)(total + 0.5);
	return true;
}

bool units_parse_bytes(const char *text, uint64_t *bytes)
{
	static const char letters[] = "KMGT";
	double value;

	if (!take_number(&text, &value))
		return false;
	text += strspn(text, " ");

	const char *letter = *text ? strchr(letters, toupper((unsigned char)*text)) : NULL;

	if (!letter ||
	    (text[1] && strcasecmp(text + 1, "B") != 0 && strcasecmp(text + 1, "iB") != 0))
		return false;
	value *= (double)(UINT64_C(1024) << 10 * (letter - letters));
	if (value > 1e18)
		return false;
	*bytes = (uint64_t)value;
	return true;
}
