#include "ui/subject.h"

void subject_take_row(struct subject *subject, const struct table *table)
{
	const struct process *process = table_find(table, subject->focus.process_id);

	table_hold(table);
	table_release(subject->table);
	subject->table = table;
	if (process) {
		process_free(subject->process);
		subject->process = process_copy(process);
	} else if (subject->process) {
		subject->process->alive = false;
	}
}

void subject_take_samples(struct subject *subject, struct source *source)
{
	struct samples *samples = subject->samples;

	/* While a job reads the profile, the source keeps what is new. */
	if (!source->ops->take_samples || samples->holders > 1)
		return;

	struct profile *later = source->ops->take_samples(source);

	if (subject->names != location_generation())
		samples->version++;
	subject->names = location_generation();
	if (!later)
		return;
	if (later->collected_ns != samples->profile->collected_ns) {
		profile_free(samples->owned);
		samples->profile = samples->owned = profile_new();
		samples->version++;
	}
	samples->version += later->samples.count > 0;
	profile_append(samples->owned, later);
	profile_free(later);
}

void subject_free(struct subject *subject)
{
	process_free(subject->process);
	samples_release(subject->samples);
	table_release(subject->table);
}
