#include "cli/value.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "cli/spelling.h"
#include "format/report.h"
#include "model/column.h"
#include "model/when.h"
#include "util/clock.h"
#include "util/i18n.h"
#include "util/intern.h"
#include "util/units.h"

static bool parse_switch(const struct value_type *type, UNUSED const char *text, void *field,
			 UNUSED struct error *err)
{
	*(bool *)field = type == &value_on;
	return true;
}

static bool parse_boolean(UNUSED const struct value_type *type, const char *text, void *field,
			  struct error *err)
{
	static const char *const words[] = { "false", "true", "no", "yes", "off", "on", "0", "1" };
	struct spelling spelling = { .typed = text };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (!strcasecmp(text, words[i])) {
			*(bool *)field = i % 2;
			return true;
		}
		spelling_offer(&spelling, words[i]);
	}
	if (spelling.nearest)
		return error_set(err, _("'%s' is neither true nor false; did you mean '%s'?"), text,
				 spelling.nearest);
	return error_set(err, _("'%s' is neither true nor false"), text);
}

static char *show_boolean(UNUSED const struct value_type *type, const void *field)
{
	return xstrdup(*(const bool *)field ? "true" : "false");
}

static bool parse_string(UNUSED const struct value_type *type, const char *text, void *field,
			 struct error *err)
{
	*(const char **)field = intern(text);
	return *text || error_set(err, _("the value is empty"));
}

static char *show_string(UNUSED const struct value_type *type, const void *field)
{
	const char *text = *(const char *const *)field;

	return xstrdup(text ? text : "");
}

static bool parse_count(UNUSED const struct value_type *type, const char *text, void *field,
			struct error *err)
{
	char *end;

	errno = 0;

	long long count = strtoll(text, &end, 10);

	if (errno || *end || count < 1)
		return error_set(err, _("'%s' is not a whole number above 0"), text);
	*(uint64_t *)field = count;
	return true;
}

static bool parse_time_from(uint64_t least_ns, const char *text, uint64_t *ns, struct error *err)
{
	if (!units_parse_time(text, ns))
		return error_set(err, _("'%s' is not a time such as 30, 0.5, 100ms, 2m or 1m30s"),
				 text);
	if (*ns < least_ns)
		return error_set(err, _("'%s' is too short; the least is %s"), text,
				 units_duration((int64_t)least_ns).text);
	return true;
}

static bool parse_duration(const struct value_type *type, const char *text, void *field,
			   struct error *err)
{
	return parse_time_from((type == &value_refresh ? 10 : 1) * NS_PER_MS, text, field, err);
}

static bool parse_offset(UNUSED const struct value_type *type, const char *text, void *field,
			 struct error *err)
{
	return parse_time_from(0, text, field, err);
}

/* "--keep 7" must not throw a week of history away for meaning seconds. */
static bool parse_keep(UNUSED const struct value_type *type, const char *text, void *field,
		       struct error *err)
{
	if (*text && !text[strspn(text, "0123456789.")])
		return error_set(err, _("'%s' needs a unit, as in %sd or %sh"), text, text, text);
	return parse_time_from(NS_PER_S, text, field, err);
}

static bool parse_when(UNUSED const struct value_type *type, const char *text, void *field,
		       struct error *err)
{
	return when_parse(text, clock_read(CLOCK_REALTIME), field, err);
}

static bool parse_size(UNUSED const struct value_type *type, const char *text, void *field,
		       struct error *err)
{
	const int64_t least = 64 << 10;

	if (!units_parse_bytes(text, field))
		return error_set(err, _("'%s' is not a size such as 500M or 2G"), text);
	return *(uint64_t *)field >= (uint64_t)least ||
	       error_set(err, _("'%s' is too small; the least is %s"), text,
			 units_bytes(least).text);
}

static bool parse_window(UNUSED const struct value_type *type, const char *text, void *field,
			 struct error *err)
{
	if (strcasecmp(text, "all") != 0)
		return parse_time_from(100 * NS_PER_MS, text, field, err);
	*(uint64_t *)field = 0;
	return true;
}

static bool parse_microseconds(UNUSED const struct value_type *type, const char *text, void *field,
			       struct error *err)
{
	/* Bare, or with the micro sign that the screen shows. */
	size_t digits = strspn(text, "0123456789. ");
	bool micro = !text[digits] || !strcmp(text + digits, "µs");
	char *spelled = micro ? xasprintf("%.*sus", (int)digits, text) : xstrdup(text);
	bool valid = units_parse_time(spelled, field);

	free(spelled);
	return valid || error_set(err, _("'%s' is not a latency such as 500, 500us or 2ms"), text);
}

static char *show_time(const struct value_type *type, const void *field)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	uint64_t time = *(const uint64_t *)field;
	size_t unit = 0;

	if (!time && type == &value_window)
		return xstrdup("all");
	for (; time % 1000 == 0 && unit + 1 < ARRAY_SIZE(units); unit++)
		time /= 1000;
	return xasprintf("%" PRIu64 "%s", time, units[unit]);
}

static bool parse_percent(UNUSED const struct value_type *type, const char *text, void *field,
			  struct error *err)
{
	char *end;
	double percent = strtod(text, &end);
	const char *rest = end + strspn(end, " ");

	if (end == text || end > text + strspn(text, "0123456789.") || rest[*rest == '%'] ||
	    percent > 100)
		return error_set(err, _("'%s' is not a percentage from 0 to 100, such as 0.5"),
				 text);
	*(double *)field = percent;
	return true;
}

static bool parse_budget(const struct value_type *type, const char *text, void *field,
			 struct error *err)
{
	if (!strcasecmp(text, "off")) {
		*(double *)field = 0;
		return true;
	}
	if (parse_percent(type, text, field, NULL) && *(double *)field > 0)
		return true;
	return error_set(err, _("'%s' is neither 'off' nor a percentage above 0 and up to 100"),
			 text);
}

static char *show_percent(const struct value_type *type, const void *field)
{
	double percent = *(const double *)field;

	return percent == 0 && type == &value_budget ? xstrdup("off") : xasprintf("%g", percent);
}

char *value_list_words(const struct value_type *type)
{
	char *list = NULL;

	for (int value = 0; value < type->word_count; value++) {
		const char *word = type->word(value);
		char *shorter = list;

		if (!word)
			continue;
		list = shorter ? xasprintf("%s, %s", shorter, word) : xstrdup(word);
		free(shorter);
	}
	return list;
}

static bool parse_choice(const struct value_type *type, const char *text, void *field,
			 struct error *err)
{
	struct spelling spelling = { .typed = text };

	for (int value = 0; value < type->word_count; value++) {
		const char *word = type->word(value);

		if (word && !strcasecmp(text, word)) {
			memcpy(field, &value, sizeof(value));
			return true;
		}
		if (word)
			spelling_offer(&spelling, word);
	}

	char *list = value_list_words(type);

	if (spelling.nearest)
		error_set(err, _("'%s' is none of %s; did you mean '%s'?"), text, list,
			  spelling.nearest);
	else
		error_set(err, _("'%s' is none of %s"), text, list);
	free(list);
	return false;
}

static char *show_choice(const struct value_type *type, const void *field)
{
	int value;

	memcpy(&value, field, sizeof(value));
	return xstrdup(type->word(value));
}

static const char *column_word(int value)
{
	return column_sorts(value) ? column_get(value)->name : NULL;
}

static const char *format_word(int value)
{
	return report_format_name(value);
}

static const char *category_word(int value)
{
	return value == CATEGORY_UNSET ? "all" : category_name(value);
}

static const char *state_word(int value)
{
	return tree_state_name(value);
}

static const char *group_word(int value)
{
	return tree_group_name(value);
}

/* Beside the activities, in place of the unknown one and after the last. */
enum {
	ACTIVITIES_ALL = ACTIVITY_UNKNOWN,
	ACTIVITIES_ACTIVE = ACTIVITY_COUNT,
};

static const char *activity_word(int value)
{
	if (value == ACTIVITIES_ALL)
		return "all";
	return value == ACTIVITIES_ACTIVE ? "active" : activity_name(value);
}

/* A flag that is given twice adds to its list. */
static bool parse_activities(const struct value_type *type, const char *text, void *field,
			     struct error *err)
{
	char *copy = xstrdup(text), *rest = copy, *word;
	unsigned int *bits = field;
	bool all = false;
	int value;

	while ((word = strsep(&rest, ",")) &&
	       parse_choice(type, word + strspn(word, " "), &value, err)) {
		*bits |= value == ACTIVITIES_ACTIVE ? TREE_ACTIVE : 1U << value;
		all |= value == ACTIVITIES_ALL;
	}
	if (all || *bits == (TREE_ACTIVE | 1U << ACTIVITY_IDLE))
		*bits = 0;

	bool valid = !word;

	free(copy);
	return valid;
}

const struct value_type value_activities = { .parse = parse_activities,
					     .word = activity_word,
					     .word_count = ACTIVITIES_ACTIVE + 1 };
const struct value_type value_on = { .parse = parse_switch };
const struct value_type value_off = { .parse = parse_switch };
const struct value_type value_boolean = { .parse = parse_boolean, .show = show_boolean };
const struct value_type value_string = { .parse = parse_string, .show = show_string };
const struct value_type value_count = { .parse = parse_count };
const struct value_type value_duration = { .parse = parse_duration, .show = show_time };
const struct value_type value_refresh = { .parse = parse_duration, .show = show_time };
const struct value_type value_window = { .parse = parse_window, .show = show_time };
const struct value_type value_microseconds = { .parse = parse_microseconds, .show = show_time };
const struct value_type value_offset = { .parse = parse_offset };
const struct value_type value_keep = { .parse = parse_keep };
const struct value_type value_when = { .parse = parse_when };
const struct value_type value_size = { .parse = parse_size };
const struct value_type value_percent = { .parse = parse_percent, .show = show_percent };
const struct value_type value_budget = { .parse = parse_budget, .show = show_percent };

#define CHOICE(words, count)                                                                       \
	{                                                                                          \
		parse_choice, show_choice, words, count                                            \
	}

const struct value_type value_column = CHOICE(column_word, COLUMN_COUNT);
const struct value_type value_format = CHOICE(format_word, REPORT_FORMAT_COUNT);
const struct value_type value_category = CHOICE(category_word, CATEGORY_OTHER + 1);
const struct value_type value_state = CHOICE(state_word, TREE_STATE_COUNT);
const struct value_type value_group = CHOICE(group_word, TREE_GROUP_COUNT);
