#include "model/when.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/clock.h"
#include "util/i18n.h"
#include "util/text.h"
#include "util/units.h"

enum {
	DAY_S = 24 * 3600,
	LAST_YEAR = 2200,
};

/* A date and a time of day, as typed. */
struct typed {
	struct tm fields;
	uint64_t fraction_ns;
	bool has_date, has_offset;
	int days_back; /* from "today" or "yesterday"; -1 with neither */
	int offset_s;
};

struct when_text when_spell(uint64_t wall_ns)
{
	time_t seconds = (time_t)(wall_ns / NS_PER_S);
	struct when_text out = { "" };
	struct tm local = { 0 };

	localtime_r(&seconds, &local);

	size_t length = strftime(out.text, sizeof(out.text), "%F %T", &local);
	int minutes = abs((int)local.tm_gmtoff) / 60;

	snprintf(out.text + length, sizeof(out.text) - length, " %c%02d:%02d",
		 local.tm_gmtoff < 0 ? '-' : '+', minutes / 60, minutes % 60);
	return out;
}

static bool take_word(const char **text, const char *word)
{
	if (strncasecmp(*text, word, strlen(word)) != 0)
		return false;
	*text += strlen(word);
	return true;
}

static bool take_digits(const char **text, int fewest, int most, int *value)
{
	int count = 0;

	for (*value = 0; count < most && isdigit((unsigned char)**text); count++)
		*value = *value * 10 + *(*text)++ - '0';
	return count >= fewest;
}

static bool take_date(const char **text, struct tm *fields)
{
	const char *rest = *text;

	if (!take_digits(&rest, 4, 4, &fields->tm_year) || !take_word(&rest, "-") ||
	    !take_digits(&rest, 1, 2, &fields->tm_mon) || !take_word(&rest, "-") ||
	    !take_digits(&rest, 1, 2, &fields->tm_mday))
		return false;
	fields->tm_year -= 1900;
	fields->tm_mon--;
	*text = rest;
	return true;
}

static bool take_clock(const char **text, struct typed *typed)
{
	struct tm *fields = &typed->fields;

	if (!take_digits(text, 1, 2, &fields->tm_hour) || !take_word(text, ":") ||
	    !take_digits(text, 2, 2, &fields->tm_min))
		return false;
	if (!take_word(text, ":"))
		return true;
	if (!take_digits(text, 2, 2, &fields->tm_sec))
		return false;
	if (take_word(text, ".") || take_word(text, ","))
		for (uint64_t scale = NS_PER_S; isdigit((unsigned char)**text); ++*text)
			typed->fraction_ns += (**text - '0') * (scale /= 10);
	return true;
}

static bool take_offset(const char **text, struct typed *typed)
{
	int sign = **text == '-' ? -1 : 1, hours, minutes = 0;

	typed->has_offset = **text;
	if (!**text || take_word(text, "Z") || take_word(text, "UTC"))
		return true;
	if ((!take_word(text, "+") && !take_word(text, "-")) || !take_digits(text, 2, 2, &hours))
		return false;
	if ((take_word(text, ":") || **text) && !take_digits(text, 2, 2, &minutes))
		return false;
	typed->offset_s = sign * (hours * 3600 + minutes * 60);
	return hours < 24 && minutes < 60;
}

static bool read_typed(const char *text, struct typed *typed)
{
	typed->has_date = take_date(&text, &typed->fields);
	typed->days_back = -1;
	if (typed->has_date)
		take_word(&text, "T");
	else if (take_word(&text, "today"))
		typed->days_back = 0;
	else if (take_word(&text, "yesterday"))
		typed->days_back = 1;
	text += strspn(text, " ");
	if (!take_clock(&text, typed))
		return false;
	text += strspn(text, " ");
	return take_offset(&text, typed) && !*text;
}

static long offset_at(const struct typed *typed, time_t instant)
{
	struct tm local = { 0 };

	if (typed->has_offset)
		return typed->offset_s;
	localtime_r(&instant, &local);
	return local.tm_gmtoff;
}

/* What the clock showed, counted as if it were UTC; -1 if the calendar has no such time. */
static time_t clock_reading(const struct typed *typed, time_t now)
{
	const struct tm *wanted = &typed->fields;
	struct tm fields = *wanted;

	if (wanted->tm_hour > 23 || wanted->tm_min > 59 || wanted->tm_sec > 60)
		return -1;
	if (typed->has_date) {
		struct tm date = { .tm_year = wanted->tm_year,
				   .tm_mon = wanted->tm_mon,
				   .tm_mday = wanted->tm_mday };

		timegm(&date);
		if (date.tm_mon != wanted->tm_mon || date.tm_year < 71 ||
		    date.tm_year > LAST_YEAR - 1900)
			return -1;
		return timegm(&fields);
	}

	time_t shown = now + offset_at(typed, now);
	time_t today = shown - shown % DAY_S + wanted->tm_hour * 3600L + wanted->tm_min * 60L +
		       wanted->tm_sec;

	return today - (time_t)DAY_S * (typed->days_back < 0 ? today > shown : typed->days_back);
}

static bool resolve(const char *text, const struct typed *typed, time_t now, uint64_t *wall_ns,
		    struct error *err)
{
	time_t reading = clock_reading(typed, now);

	if (reading < DAY_S)
		return error_set(err, _("the calendar has no '%s'"), text);

	/* The offsets of the day before and of the day after are all that the zone can have had. */
	time_t first = reading - offset_at(typed, reading - DAY_S);
	time_t second = reading - offset_at(typed, reading + DAY_S);
	bool first_fits = first + offset_at(typed, first) == reading;
	bool second_fits = second + offset_at(typed, second) == reading;

	if (!first_fits && !second_fits)
		return error_set(err, _("the clocks skipped '%s' when they were put forward"),
				 text);
	if (first_fits && second_fits && first != second)
		return error_set(err, _("the clocks showed '%s' twice; give '%s' or '%s'"), text,
				 when_spell(first * NS_PER_S).text,
				 when_spell(second * NS_PER_S).text);
	*wall_ns = (first_fits ? first : second) * NS_PER_S + typed->fraction_ns;
	return true;
}

/* A bare number is no length here: "5 ago" may mean minutes as well as seconds. */
static bool is_length(const char *text, uint64_t *ns)
{
	return text[strspn(text, "0123456789. ")] && units_parse_time(text, ns);
}

static bool parse_trimmed(char *text, uint64_t now_ns, uint64_t *wall_ns, struct error *err)
{
	size_t length = strlen(text);
	struct typed typed = { 0 };
	const char *rest = text;
	uint64_t back_ns;

	if (!strcasecmp(text, "now")) {
		*wall_ns = now_ns;
		return true;
	}
	if (read_typed(text, &typed))
		return resolve(text, &typed, (time_t)(now_ns / NS_PER_S), wall_ns, err);
	if (take_date(&rest, &typed.fields) && !*rest)
		return error_set(err, _("'%s' needs a time of day, as in '%s 14:02'"), text, text);
	if (is_length(text, &back_ns))
		return error_set(err, _("'%s' is a length of time; did you mean '%s ago'?"), text,
				 text);
	if (length > 3 && !strcasecmp(text + length - 3, "ago")) {
		char first = text[length - 3];

		text[length - 3] = '\0';
		if (is_length(text, &back_ns) && back_ns < now_ns) {
			*wall_ns = now_ns - back_ns;
			return true;
		}
		text[length - 3] = first;
	}
	return error_set(err,
			 _("'%s' is not a time such as 14:02, 14:02:11, '2026-01-31 14:02' or "
			   "'10m ago'"),
			 text);
}

bool when_parse(const char *text, uint64_t now_ns, uint64_t *wall_ns, struct error *err)
{
	char trimmed[128];

	text_copy(trimmed, sizeof(trimmed), text + strspn(text, " \t"));
	for (size_t end = strlen(trimmed); end && isspace((unsigned char)trimmed[end - 1]);)
		trimmed[--end] = '\0';
	tzset();
	return parse_trimmed(trimmed, now_ns, wall_ns, err);
}
