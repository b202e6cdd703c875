#include "ui/samples.h"

enum {
	FEW_STACKS = 2000,
};

struct samples *samples_borrow(const struct profile *profile, const struct profile *baseline)
{
	struct samples *samples = xmalloc(sizeof(*samples));

	*samples = (struct samples){ profile, baseline, .version = 1, .holders = 1 };
	return samples;
}

struct samples *samples_own(struct profile *profile, const char *path)
{
	struct samples *samples = samples_borrow(profile, NULL);

	samples->owned = profile;
	samples->path = path;
	return samples;
}

struct samples *samples_own_both(struct profile *profile, struct profile *baseline)
{
	struct samples *samples = samples_own(profile, NULL);

	samples->baseline = samples->owned_baseline = baseline;
	return samples;
}

struct samples *samples_hold(struct samples *samples)
{
	samples->holders++;
	return samples;
}

void samples_release(struct samples *samples)
{
	if (!samples || --samples->holders)
		return;
	profile_free(samples->owned);
	profile_free(samples->owned_baseline);
	free(samples);
}

bool samples_are_few(const struct samples *samples)
{
	size_t before = samples->baseline ? samples->baseline->samples.count : 0;

	return before + samples->profile->samples.count <= FEW_STACKS;
}
