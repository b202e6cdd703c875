/* The tree settings. Each change shows at once in the tree behind the dialog. */
#include <stdlib.h>

#include "ui/app.h"
#include "ui/menu.h"
#include "ui/tree_view.h"
#include "ui/words.h"
#include "util/clock.h"
#include "util/i18n.h"
#include "util/intern.h"

enum setting {
	SETTING_STATE,
	SETTING_ACTIVITY,
	SETTING_PERIOD,
	SETTING_CATEGORY,
	SETTING_THREAD,
	SETTING_GROUP,
	SETTING_LINES,
	SETTING_INVERT,
	SETTING_NATIVE,
	SETTING_KERNEL,
	SETTING_PARKED,
	SETTING_MIN_PERCENT,
};

static const char *yes_or_no(bool on)
{
	return on ? _("yes") : _("no");
}

static const unsigned int activity_choices[] = {
	0,
	TREE_ACTIVE,
	1 << ACTIVITY_CPU,
	1 << ACTIVITY_QUEUED,
	1 << ACTIVITY_LOCK,
	1 << ACTIVITY_IO,
	1 << ACTIVITY_WAIT,
	1 << ACTIVITY_IDLE,
	1 << ACTIVITY_STOPPED,
};

/* A range is chosen on the timeline. */
static const uint64_t period_choices_ns[] = { 0, 10 * NS_PER_S, 60 * NS_PER_S };

static struct words activity_words(unsigned int activities)
{
	struct words words = { "" };

	if (!activities || activities == TREE_ACTIVE)
		return words_format("%s", activities ? _("active") : _("all"));
	for (enum activity activity = ACTIVITY_CPU; activity < ACTIVITY_COUNT; activity++)
		if (activities & 1 << activity)
			words = words_format("%s%s%s", words.text, *words.text ? "," : "",
					     words_activity(activity));
	return words;
}

static void list(struct menu *menu)
{
	static const char *const states[TREE_STATE_COUNT] = { N_("all"), N_("running"),
							      N_("waiting") };
	static const char *const groups[TREE_GROUP_COUNT] = {
		[TREE_GROUP_NONE] = N_("nothing"),	[TREE_GROUP_THREAD] = N_("thread"),
		[TREE_GROUP_CATEGORY] = N_("category"), [TREE_GROUP_STATE] = N_("state"),
		[TREE_GROUP_PROCESS] = N_("process"),	[TREE_GROUP_HOST] = N_("host"),
		[TREE_GROUP_ACTIVITY] = N_("activity"),
	};
	struct tree_settings now = tree_view_settings(menu->owner);

	menu_add(menu, SETTING_STATE, _("State"), _(states[now.state]));
	menu_add(menu, SETTING_ACTIVITY, _("Activity"), activity_words(now.activities).text);
	menu_add(menu, SETTING_PERIOD, _("Period"),
		 tree_settings_have_period(&now) ? words_period(&now).text : _("all"));
	menu_add(menu, SETTING_CATEGORY, _("Category"),
		 now.category ? _(category_title(now.category)) : _("all"));
	menu_add(menu, SETTING_THREAD, _("Thread name matches"),
		 now.thread ? now.thread : _("anything"));
	menu_add(menu, SETTING_GROUP, _("Group by"), _(groups[now.group_by]));
	menu_add(menu, SETTING_LINES, _("Lines: file and line of each call"), yes_or_no(now.lines));
	menu_add(menu, SETTING_INVERT, _("Invert: callers of the hottest"), yes_or_no(now.invert));
	menu_add(menu, SETTING_NATIVE, _("Native frames of a runtime"), yes_or_no(now.native));
	menu_add(menu, SETTING_KERNEL, _("Kernel frames"), yes_or_no(now.kernel));
	menu_add(menu, SETTING_PARKED, _("Parked goroutines and tasks"), yes_or_no(now.parked));
	menu_add(menu, SETTING_MIN_PERCENT, _("Omit nodes under"),
		 words_format("%g%%", now.min_percent).text);
}

static void apply_typed(struct view *dialog, const struct tree_settings *settings)
{
	struct error err;

	if (tree_settings_check(settings, &err))
		tree_view_change(((struct menu *)dialog)->owner, settings);
	else
		app_warn(dialog->app, "%s", err.text);
	dialog->stale = true;
}

static void set_thread(struct view *dialog, const char *text)
{
	struct tree_settings settings = tree_view_settings(((struct menu *)dialog)->owner);

	settings.thread = *text ? intern(text) : NULL;
	apply_typed(dialog, &settings);
}

static void set_min_percent(struct view *dialog, const char *text)
{
	struct tree_settings settings = tree_view_settings(((struct menu *)dialog)->owner);
	char *end;

	settings.min_percent = strtod(text, &end);
	if (end != text && !end[*end == '%'] && settings.min_percent >= 0 &&
	    settings.min_percent <= 100)
		apply_typed(dialog, &settings);
	else
		app_warn(dialog->app, _("\"%s\" is not a percentage from 0 to 100."), text);
}

static int cycle(int value, int step, int count)
{
	return (value + step + count) % count;
}

static void cycle_activities(struct tree_settings *settings, int step)
{
	int at = ARRAY_SIZE(activity_choices) - 1;

	while (at && activity_choices[at] != settings->activities)
		at--;
	settings->activities = activity_choices[cycle(at, step, ARRAY_SIZE(activity_choices))];
}

/* From a range, either step leads to all. */
static void cycle_period(struct tree_settings *settings, int step)
{
	int at = ARRAY_SIZE(period_choices_ns) - 1;

	while (at && period_choices_ns[at] != settings->last_ns)
		at--;
	if (!settings->from_ns && !settings->to_ns)
		settings->last_ns =
			period_choices_ns[cycle(at, step, ARRAY_SIZE(period_choices_ns))];
	settings->from_ns = settings->to_ns = 0;
}

static bool choose(struct menu *menu, int choice, int step)
{
	struct tree_settings next = tree_view_settings(menu->owner);
	struct words least = words_format("%g", next.min_percent);
	bool *const switches[] = { &next.lines, &next.invert, &next.native, &next.kernel,
				   &next.parked };

	switch (choice) {
	case SETTING_THREAD:
		prompt_ask(&menu->view,
			   &(struct question){ .label = _("Thread name, a regular expression:"),
					       .text = next.thread,
					       .answered = set_thread });
		return false;
	case SETTING_MIN_PERCENT:
		prompt_ask(&menu->view,
			   &(struct question){ .label = _("Omit nodes under, in percent:"),
					       .fallback = least.text,
					       .answered = set_min_percent });
		return false;
	case SETTING_STATE:
		next.state = cycle(next.state, step, TREE_STATE_COUNT);
		break;
	case SETTING_ACTIVITY:
		cycle_activities(&next, step);
		break;
	case SETTING_PERIOD:
		cycle_period(&next, step);
		break;
	case SETTING_CATEGORY:
		next.category = cycle(next.category, step, CATEGORY_OTHER + 1);
		break;
	case SETTING_GROUP:
		next.group_by = cycle(next.group_by, step, TREE_GROUP_COUNT);
		break;
	default:
		*switches[choice - SETTING_LINES] ^= true;
	}
	tree_view_change(menu->owner, &next);
	return false;
}

void settings_dialog_open(struct view *tree_view)
{
	static const struct menu_ops ops = { .title = N_("Tree settings"),
					     .verb = N_("change"),
					     .opener = ACTION_SETTINGS,
					     .adjusts = true,
					     .list = list,
					     .choose = choose };

	menu_open(tree_view, &ops, SETTING_STATE);
}
