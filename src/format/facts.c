#include "format/facts.h"

#include <string.h>

#include "model/note.h"
#include "model/secrets.h"
#include "util/clock.h"
#include "util/i18n.h"
#include "util/text.h"
#include "util/units.h"

/* Takes over `value`. */
static void add(fact_vec *facts, const char *name, char *value)
{
	text_make_printable(value);
	vec_push(facts, (struct fact){ name, value });
}

static char *spell_time(uint64_t wall_ns)
{
	time_t seconds = wall_ns / NS_PER_S;
	struct tm local;
	char text[64];

	strftime(text, sizeof(text), "%Y-%m-%d %H:%M:%S %Z", localtime_r(&seconds, &local));
	return xstrdup(text);
}

static char *describe_interval(const struct profile *profile)
{
	struct units_text interval = units_duration(profile->interval_ns);

	if (profile->longest_interval_ns <= profile->interval_ns)
		return xstrdup(interval.text);
	return xasprintf(_("%s; at times %s, to keep within the budget, so counts are estimates"),
			 interval.text, units_duration(profile->longest_interval_ns).text);
}

static void add_recording(fact_vec *facts, const struct profile *profile)
{
	if (profile->command)
		add(facts, _("Command"), secrets_mask(profile->command));
	if (profile->host)
		add(facts, _("Host"), xstrdup(profile->host));
	if (profile->collected_ns)
		add(facts, _("Collected"), spell_time(profile->collected_ns));
	if (profile->duration_ns)
		add(facts, _("Duration"), xstrdup(units_duration(profile->duration_ns).text));
	if (profile->interval_ns)
		add(facts, _("Interval"), describe_interval(profile));
	if (profile->interval_ns && profile->samples.count && !profile->has_time)
		add(facts, _("Time"),
		    xstrdup(_("none: the file does not say when each sample was taken")));
	if (profile->forgotten)
		add(facts, _("Time"),
		    xasprintf(_("the samples of the first %s are counted, but have no time"),
			      units_duration((int64_t)(profile->forgotten * profile->interval_ns))
				      .text));
	if (profile->decimals)
		add(facts, _("Counts"),
		    xasprintf(_("the file's, times 1%0*d, to make whole numbers"),
			      (int)profile->decimals, 0));
}

static char *describe_selected(uint64_t selected, const struct profile *profile)
{
	if (selected == profile->total)
		return xstrdup(units_grouped(selected).text);
	return xasprintf(_("%s selected of %s"), units_grouped(selected).text,
			 units_grouped(profile->total).text);
}

static void add_losses(fact_vec *facts, const struct profile *profile)
{
	if (profile->cut)
		add(facts, _("Cut"),
		    xasprintf(P_("%s sample whose stack was not followed to its base",
				 "%s samples whose stacks were not followed to their base",
				 profile->cut),
			      units_grouped(profile->cut).text));
	if (profile->dropped)
		add(facts, _("Dropped"),
		    xasprintf(P_("%s sample that could not be read",
				 "%s samples that could not be read", profile->dropped),
			      units_grouped(profile->dropped).text));
	if (profile->missed_ticks)
		add(facts, _("Missed"),
		    xasprintf(P_("%s tick", "%s ticks", profile->missed_ticks),
			      units_grouped(profile->missed_ticks).text));
}

static void add_old(fact_vec *facts, const struct profile *old, uint64_t selected)
{
	if (old->collected_ns)
		add(facts, _("Old profile"), spell_time(old->collected_ns));
	add(facts, _("Old samples"), describe_selected(selected, old));
}

static void add_view(fact_vec *facts, const struct tree *tree)
{
	char *flags = tree_settings_describe(&tree->settings);

	if (*flags)
		add(facts, _("Settings"), flags);
	else
		free(flags);
	if (tree->omitted)
		add(facts, _("Omitted"),
		    xasprintf(P_("%s node under %g%%", "%s nodes under %g%%", tree->omitted),
			      units_grouped(tree->omitted).text, tree->settings.min_percent));
}

static bool has_activities(const struct profile *profile)
{
	vec_each(sample, &profile->samples)
		if (!(*sample)->labels.activity && (*sample)->labels.state != SAMPLE_PARKED)
			return false;
	return true;
}

fact_vec facts_of(const struct report *report, const struct tree *tree)
{
	const struct profile *profile = report->profile;
	fact_vec facts = { 0 };

	add_recording(&facts, profile);
	add(&facts, _("Samples"), describe_selected(tree->total, profile));
	if (tree->parked)
		add(&facts, _("Parked"),
		    xasprintf(_("%s more, that have no thread, with percentages of their own"),
			      units_grouped(tree->parked).text));
	add_losses(&facts, profile);
	if (report->old)
		add_old(&facts, report->old, tree->old_total);
	add_view(&facts, tree);
	if (!tree->states_known || (report->settings.state && !tree->total && profile->total &&
				    profile->samples.at[0]->labels.state == SAMPLE_UNKNOWN))
		add(&facts, _("Note"),
		    xstrdup(_("The file does not say which samples were running.")));
	if ((report->settings.activities || report->settings.group_by == TREE_GROUP_ACTIVITY) &&
	    !has_activities(profile))
		add(&facts, _("Note"),
		    xstrdup(_("The file has no activities; only idle threads can be told apart.")));
	for (size_t i = 0; i < profile->notes.count; i++)
		add(&facts, _("Note"), xstrdup(note_translated(profile->notes.at[i])));
	return facts;
}

void facts_free(fact_vec *facts)
{
	vec_each(fact, facts)
		free(fact->value);
	vec_free(facts);
}

char *facts_title(const struct report *report)
{
	const struct profile *profile = report->profile;
	char *program = secrets_mask(profile->command), *title;

	if (program)
		program[strcspn(program, " ")] = '\0';
	if (program && profile->host)
		title = xasprintf(report->old ? _("Change in the profile of %s on %s")
					      : _("Profile of %s on %s"),
				  text_basename(program), profile->host);
	else
		title = xstrdup(report->old ? _("Change in a profile") : _("Profile"));
	free(program);
	text_make_printable(title);
	return title;
}

char *facts_finding_subject(const struct profile_finding *entry)
{
	if (entry->host)
		return xasprintf(_("%s %d on %s"), entry->process ?: "-", entry->pid, entry->host);
	return xasprintf("%s %d", entry->process ?: "-", entry->pid);
}

char *facts_in_brief(const struct report *report, const struct tree *tree)
{
	const struct profile *profile = report->profile;
	char *when = profile->collected_ns ? spell_time(profile->collected_ns) : xstrdup("");
	char *count = describe_selected(tree->total, profile);
	char *text =
		xasprintf("%s%s%s%s%s: %s", when, *when ? ", " : "",
			  profile->duration_ns ? units_duration(profile->duration_ns).text : "",
			  profile->duration_ns ? ", " : "", profile->value ?: _("Samples"), count);

	text_make_printable(text);
	free(when);
	free(count);
	return text;
}
