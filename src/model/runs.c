/* The time in a profile: when each of its samples was counted. */
#include "model/profile.h"

void profile_add_run(struct profile *profile, struct sample *sample, struct run run)
{
	struct run *last = sample->runs.count ? &sample->runs.at[sample->runs.count - 1] : NULL;

	profile->has_time = true;
	profile_add_again(profile, sample, (uint64_t)run.length * run.threads);
	if (last && last->start + last->length == run.start && last->threads == run.threads)
		last->length += run.length;
	else if (last && last->start == run.start && last->length == run.length)
		last->threads += run.threads;
	else
		vec_push(&sample->runs, run);
}

void profile_add_finding(struct profile *profile, pid_t pid, const char *process,
			 const struct finding *finding)
{
	vec_each(entry, &profile->findings) {
		if (entry->pid == pid && entry->finding.id == finding->id) {
			finding_free(&entry->finding);
			entry->finding = finding_copy(finding);
			return;
		}
	}
	vec_push(&profile->findings,
		 (struct profile_finding){ pid, process, finding_copy(finding) });
}

void profile_append(struct profile *profile, const struct profile *later)
{
	profile_describe_as(profile, later);
	vec_each(each, &later->samples) {
		const struct sample *sample = *each;
		struct sample *own =
			profile_add(profile, &sample->labels, sample->stack->at,
				    sample->stack->depth, sample->runs.count ? 0 : sample->count);

		vec_each(run, &sample->runs)
			profile_add_run(profile, own, *run);
	}
}
