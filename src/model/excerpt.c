#include "model/excerpt.h"

struct cutter {
	struct tree_settings settings;
	struct selection *selection;
	struct profile *excerpt;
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
	profile_add(cutter->excerpt, &labels, cutter->stack.at, cutter->stack.count, sample->count);
}

struct profile *excerpt_of(const struct profile *profile, const struct tree_settings *settings,
			   unsigned int style)
{
	struct cutter cutter = { .settings = *settings, .excerpt = profile_new() };

	if (!settings->rules)
		cutter.settings.rules = category_rules_new();
	cutter.selection = selection_new(&cutter.settings, style);
	profile_describe_as(cutter.excerpt, profile);
	selection_each(cutter.selection, profile, copy_sample, &cutter);

	selection_free(cutter.selection);
	hash_free(&cutter.singles, NULL);
	vec_free(&cutter.stack);
	if (!settings->rules)
		category_rules_free(cutter.settings.rules);
	return cutter.excerpt;
}
