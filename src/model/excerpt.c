#include "model/excerpt.h"

struct cutter {
	struct tree_settings settings;
	struct selection *selection;
	struct profile *excerpt;
	struct period period;
	struct hash singles; /* by step: a location of that frame alone */
	VEC(const struct location *) stack;
};

static const struct location *single(struct cutter *cutter, const struct step *step, uint32_t index)
{
	const struct location *location = hash_get(&cutter->singles, index);
	struct frame heading = { .name = step->name, .kind = FRAME_MARK };

	if (!location) {
		location = step->frame ? location_of(step->location->address, step->frame, 1)
				       : location_of(0, &heading, 1);
		hash_put(&cutter->singles, index, (void *)location);
	}
	return location;
}

static void copy_sample(const struct sample *sample, struct path path, void *context)
{
	struct cutter *cutter = context;
	const struct step *steps = selection_steps(cutter->selection, NULL);
	struct sample_labels labels = sample->labels;

	cutter->stack.count = 0;
	for (uint32_t i = path.length; i--;) {
		const struct step *step = &steps[path.steps[i]];

		/* A location keeps its inlined frames together, unless their order is reversed. */
		if (!step->frame || cutter->settings.invert)
			vec_push(&cutter->stack, single(cutter, step, path.steps[i]));
		else if (!step->nth)
			vec_push(&cutter->stack, step->location);
	}
	/* Its label brings the heading back when the excerpt is read. */
	if (labels.state == SAMPLE_PARKED)
		cutter->stack.count--;
	labels.category = category_of(cutter->settings.rules, sample);

	struct sample *row = profile_add(cutter->excerpt, &labels, cutter->stack.at,
					 cutter->stack.count, sample->count);

	runs_add_moved(&row->runs, &sample->runs, cutter->period, 0);
}

/* An excerpt starts where its period does, and has the findings that were seen within that. */
static void describe_period(struct profile *excerpt, const struct profile *profile,
			    struct period period)
{
	uint64_t from_ns = MIN(period.first * profile->interval_ns, profile->duration_ns);
	uint64_t to_ns = period.end == UINT32_MAX ? UINT64_MAX : period.end * profile->interval_ns;
	size_t kept = 0;

	excerpt->has_time = profile->has_time;
	excerpt->forgotten = profile->forgotten - MIN(profile->forgotten, period.first);
	excerpt->collected_ns += profile->collected_ns ? from_ns : 0;
	excerpt->duration_ns = MIN(profile->duration_ns, to_ns) - from_ns;
	vec_each(entry, &excerpt->findings) {
		if (entry->last_ns < from_ns || entry->first_ns > to_ns) {
			finding_free(&entry->finding);
			continue;
		}
		entry->first_ns -= MIN(entry->first_ns, from_ns);
		entry->last_ns = MIN(entry->last_ns, to_ns) - from_ns;
		excerpt->findings.at[kept++] = *entry;
	}
	excerpt->findings.count = kept;
}

struct profile *excerpt_of(const struct profile *profile, const struct tree_settings *settings,
			   unsigned int style)
{
	struct cutter cutter = { .settings = *settings,
				 .excerpt = profile_new(),
				 .period = tree_settings_period(settings, profile) };

	if (!settings->rules)
		cutter.settings.rules = category_rules_new();
	cutter.selection = selection_new(&cutter.settings, style | SELECTION_ACTIVITIES);
	profile_describe_as(cutter.excerpt, profile);
	describe_period(cutter.excerpt, profile, cutter.period);
	selection_each(cutter.selection, profile, copy_sample, &cutter);

	selection_free(cutter.selection);
	hash_free(&cutter.singles, NULL);
	vec_free(&cutter.stack);
	if (!settings->rules)
		category_rules_free(cutter.settings.rules);
	return cutter.excerpt;
}

struct profile *excerpt_of_period(const struct profile *profile,
				  const struct tree_settings *settings)
{
	struct period period = tree_settings_period(settings, profile);
	struct profile *excerpt = profile_new();

	profile_describe_as(excerpt, profile);
	describe_period(excerpt, profile, period);
	vec_each(each, &profile->samples) {
		const struct sample *sample = *each;
		uint64_t count = sample_count_within(sample, period);

		if (!count)
			continue;

		struct sample *row = profile_add(excerpt, &sample->labels, sample->stack->at,
						 sample->stack->depth, count);

		runs_add_moved(&row->runs, &sample->runs, period, 0);
	}
	return excerpt;
}
