#include "ui/subject.h"

#include <string.h>

#include "ui/tree_view.h"

enum {
	MOMENTS_KEPT = 3600,
};

/* NULL where the snapshot has no row for it. */
static struct process *copy_row(struct subject *subject)
{
	const struct process *process = table_find(subject->table, subject->focus.process_id);
	process_vec *members = &subject->members;
	struct process *copy = NULL;
	size_t alive = 0;

	members->count = 0;
	if (subject->focus.service && (process || subject->process)) {
		service_members(subject->table, process ? process->service : subject->process->id,
				members);
		copy = members->count ? service_merge(members) : NULL;
	} else if (process) {
		vec_push(members, process);
		copy = process_copy(process);
	}
	vec_each(member, members)
		if ((*member)->alive)
			members->at[alive++] = *member;
	members->count = alive;
	return copy;
}

static void remember_moment(struct subject *subject)
{
	const struct process *process = subject->process;
	const struct table *table = subject->table;
	typeof(subject->moments) *moments = &subject->moments;

	if (!table->refreshes ||
	    (moments->count && moments->at[moments->count - 1].to_ns >= table->wall_ns))
		return;
	if (moments->count == 2 * MOMENTS_KEPT) {
		moments->count = MOMENTS_KEPT;
		memcpy(moments->at, moments->at + MOMENTS_KEPT,
		       MOMENTS_KEPT * sizeof(*moments->at));
	}
	vec_push(moments, (struct moment){ table->wall_ns - table->interval_ns, table->wall_ns,
					   process->spawn_rate,
					   process->findings.count ? process->findings.at->id
								   : FINDING_COUNT });
}

void subject_take_row(struct subject *subject, const struct table *table)
{
	table_hold(table);
	table_release(subject->table);
	subject->table = table;

	struct process *copy = copy_row(subject);

	if (copy) {
		process_free(subject->process);
		subject->process = copy;
		remember_moment(subject);
	} else if (subject->process) {
		subject->process->alive = false;
		if (table->past)
			findings_clear(&subject->process->findings);
	}
}

static void start_afresh(struct samples *samples)
{
	profile_free(samples->owned);
	samples->profile = samples->owned = profile_new();
	samples->version++;
}

void subject_take_samples(struct subject *subject, struct source *source, bool sought)
{
	struct samples *samples = subject->samples;

	subject->outdated |= sought;
	/* While a job reads the profile, the source keeps what is new. */
	samples->wanted = samples->holders > 1;
	if (!source->ops->take_samples || samples->wanted)
		return;

	struct profile *later = source->ops->take_samples(source);

	if (later ? later->collected_ns != samples->profile->collected_ns : subject->outdated)
		start_afresh(samples);
	samples->version += later || subject->names != location_generation();
	subject->names = location_generation();
	subject->outdated = false;
	if (later)
		profile_append(samples->owned, later);
	profile_free(later);
}

void subject_free(struct subject *subject)
{
	timeline_free(subject->timeline);
	idle_rules_free(subject->idle_rules);
	process_free(subject->process);
	vec_free(&subject->members);
	vec_free(&subject->moments);
	samples_release(subject->samples);
	table_release(subject->table);
}

const struct timeline *subject_timeline(struct subject *subject)
{
	if (subject->timeline_version != subject->samples->version) {
		timeline_free(subject->timeline);
		subject->timeline = timeline_new(subject->samples->profile, subject->idle_rules);
		subject->timeline_version = subject->samples->version;
	}
	return subject->timeline;
}

bool subject_period(const struct subject *subject, struct timeline_range *range)
{
	const struct profile *profile = subject->samples->profile;
	struct tree_settings settings = tree_view_settings(subject->tree);

	if (!profile->has_time || !tree_settings_have_period(&settings))
		return false;

	struct period period = tree_settings_period(&settings, profile);
	uint32_t end = settings.to_ns ? period.end : profile_end(profile);

	*range = (struct timeline_range){ period.first * profile->interval_ns,
					  MAX(end, period.first) * profile->interval_ns };
	return true;
}
