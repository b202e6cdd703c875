#include "model/tree_settings.h"

#include <regex.h>
#include <stdio.h>
#include <string.h>

#include "util/clock.h"
#include "util/i18n.h"

const char *tree_state_name(enum tree_state state)
{
	static const char *const names[TREE_STATE_COUNT] = { "all", "running", "waiting" };

	return names[state];
}

const char *tree_group_name(enum tree_group group)
{
	static const char *const names[TREE_GROUP_COUNT] = {
		"none", "thread", "category", "state", "process", "host", "activity",
	};

	return names[group];
}

bool tree_settings_check(const struct tree_settings *settings, struct error *err)
{
	char cause[128];
	regex_t regex;
	int code;

	if (settings->to_ns && settings->from_ns >= settings->to_ns)
		return error_set(err, _("--from must be before --to"));
	if (!settings->thread)
		return true;
	code = regcomp(&regex, settings->thread, REG_EXTENDED | REG_NOSUB);
	if (!code) {
		regfree(&regex);
		return true;
	}
	regerror(code, &regex, cause, sizeof(cause));
	return error_set(err, _("'%s' is not a regular expression: %s"), settings->thread, cause);
}

/* Takes over `flag`. */
static void append(char **text, char *flag)
{
	char *longer = xasprintf("%s%s%s", *text, **text ? " " : "", flag);

	free(*text);
	free(flag);
	*text = longer;
}

static char *spell_activities(unsigned int activities)
{
	char list[64] = "", *next = list;

	if (activities == TREE_ACTIVE)
		return xstrdup("--activity active");
	for (enum activity activity = ACTIVITY_CPU; activity < ACTIVITY_COUNT; activity++)
		if (activities & 1U << activity)
			next += sprintf(next, "%s%s", *list ? "," : "", activity_name(activity));
	return xasprintf("--activity %s", list);
}

char *tree_settings_describe(const struct tree_settings *settings)
{
	const struct {
		bool on;
		const char *flag;
	} switches[] = {
		{ settings->lines, "--lines" },	  { settings->invert, "--invert" },
		{ settings->native, "--native" }, { settings->kernel, "--kernel" },
		{ settings->parked, "--parked" },
	};
	char *text = xstrdup("");

	if (settings->category)
		append(&text, xasprintf("--category %s", category_name(settings->category)));
	if (settings->state)
		append(&text, xasprintf("--state %s", tree_state_name(settings->state)));
	if (settings->activities)
		append(&text, spell_activities(settings->activities));
	if (settings->from_ns)
		append(&text, xasprintf("--from %.10gs", (double)settings->from_ns / NS_PER_S));
	if (settings->to_ns)
		append(&text, xasprintf("--to %.10gs", (double)settings->to_ns / NS_PER_S));
	if (settings->last_ns)
		append(&text, xasprintf("--last %.10gs", (double)settings->last_ns / NS_PER_S));
	if (settings->thread)
		append(&text, xasprintf("--thread '%s'", settings->thread));
	for (size_t i = 0; i < ARRAY_SIZE(switches); i++)
		if (switches[i].on)
			append(&text, xstrdup(switches[i].flag));
	if (settings->min_percent != TREE_SETTINGS_DEFAULT.min_percent)
		append(&text, xasprintf("--min-percent %g", settings->min_percent));
	if (settings->group_by)
		append(&text, xasprintf("--group-by %s", tree_group_name(settings->group_by)));
	return text;
}

struct period tree_settings_period(const struct tree_settings *settings,
				   const struct profile *profile)
{
	struct period period = PERIOD_ALL;

	if (!profile->has_time)
		return period;
	period.first = profile_interval_at(profile, settings->from_ns);
	if (settings->to_ns)
		period.end = profile_interval_at(profile, settings->to_ns);
	if (settings->last_ns) {
		uint32_t end = MIN(profile_end(profile), period.end);

		period.first = MAX(period.first,
				   end - MIN(end, profile_interval_at(profile, settings->last_ns)));
	}
	return period;
}
