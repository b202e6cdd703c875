#include "model/profile.h"

#include <string.h>

#include "util/intern.h"

struct profile *profile_new(void)
{
	return xcalloc(1, sizeof(struct profile));
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	vec_free(&profile->notes);
	vec_free(&profile->samples);
	stack_pool_free(&profile->stacks);
	hash_free(&profile->index, NULL);
	arena_free(&profile->storage);
	free(profile);
}

static uint64_t key_of(const struct sample *sample)
{
	const struct sample_labels *labels = &sample->labels;
	uint64_t key = hash_mix(sample->stack->id, (uintptr_t)labels->thread);

	key = hash_mix(key, (uintptr_t)labels->host);
	key = hash_mix(key, (uintptr_t)labels->process);
	key = hash_mix(key, (uintptr_t)labels->wait);
	key = hash_mix(key, (uint64_t)labels->pid << 32 | (uint32_t)labels->tid);
	return hash_mix(key, labels->state << 8 | labels->category);
}

static bool is_same(const void *item, const void *wanted)
{
	const struct sample *mine = item, *theirs = wanted;
	const struct sample_labels *a = &mine->labels, *b = &theirs->labels;

	return mine->stack == theirs->stack && a->host == b->host && a->process == b->process &&
	       a->thread == b->thread && a->wait == b->wait && a->pid == b->pid &&
	       a->tid == b->tid && a->state == b->state && a->category == b->category;
}

struct sample *profile_add(struct profile *profile, const struct sample_labels *labels,
			   const struct location *const *at, size_t depth, uint64_t count)
{
	struct sample wanted = { stack_pool_add(&profile->stacks, at, depth), *labels, 0 };
	uint64_t key = key_of(&wanted);
	struct sample *sample = hash_find(&profile->index, key, is_same, &wanted);

	if (!sample) {
		sample = arena_alloc(&profile->storage, sizeof(*sample));
		*sample = wanted;
		hash_add(&profile->index, key, sample);
		vec_push(&profile->samples, sample);
	}
	profile_add_again(profile, sample, count);
	return sample;
}

void profile_add_again(struct profile *profile, struct sample *sample, uint64_t count)
{
	sample->count += count;
	if (sample->labels.state == SAMPLE_PARKED)
		return;
	profile->total += count;
	if (stack_is_cut(sample->stack))
		profile->cut += count;
}

void profile_note(struct profile *profile, const char *line)
{
	const char *kept = intern(line);

	vec_each(note, &profile->notes)
		if (*note == kept)
			return;
	vec_push(&profile->notes, kept);
}
