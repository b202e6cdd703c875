#include "ui/subject.h"

#include "util/clock.h"

enum {
	STACKS_KEPT_MOST = 50000,
};

/* A profile's samples only ever get more, so the copy follows them by their place. */
struct mirrored {
	struct sample *copy;
	uint64_t count;
};

void subject_take_row(struct subject *subject, struct feed *feed, uint64_t process_id)
{
	const struct table *table = feed_lock(feed);
	const struct process *process = table_find(table, process_id);

	vec_free(&subject->table.notices);
	feed_copy_figures(&subject->table, table);
	if (process) {
		feed_free_process(subject->process);
		subject->process = feed_copy_process(process);
	} else if (subject->process) {
		subject->process->alive = false;
	}
	feed_unlock(feed);
}

static const struct stack *keep_stack(struct subject *subject, const struct stack *stack)
{
	return stack ? stack_pool_add(&subject->stacks, stack->at, stack->depth) : NULL;
}

static void take_threads(struct subject *subject, const struct sampling *sampling)
{
	if (subject->stacks.stacks.count > STACKS_KEPT_MOST)
		stack_pool_free(&subject->stacks);
	subject->threads.count = 0;
	vec_each(thread, &sampling->threads) {
		struct thread copy = *thread;

		copy.stack = keep_stack(subject, thread->stack);
		copy.creator_stack = keep_stack(subject, thread->creator_stack);
		vec_push(&subject->threads, copy);
	}
}

static void take_counts(struct subject *subject, const struct profile *profile)
{
	struct profile *copy = subject->samples->owned;

	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct sample *sample = profile->samples.at[i];

		if (i == subject->mirror.count) {
			struct sample *first = profile_add(copy, &sample->labels, sample->stack->at,
							   sample->stack->depth, 0);

			vec_push(&subject->mirror, (struct mirrored){ first, 0 });
		}

		struct mirrored *mirrored = &subject->mirror.at[i];

		if (sample->count > mirrored->count)
			profile_add_again(copy, mirrored->copy, sample->count - mirrored->count);
		mirrored->count = sample->count;
	}
}

static void start_afresh(struct subject *subject)
{
	struct samples *samples = subject->samples;

	profile_free(samples->owned);
	samples->profile = samples->owned = profile_new();
	samples->version++;
	subject->mirror.count = 0;
}

static void take_profile(struct subject *subject, const struct sampling *sampling)
{
	const struct profile *profile = sampling->profile;
	struct samples *samples = subject->samples;

	if (sampling->started_ns != subject->sampling_started_ns ||
	    profile->total < samples->profile->total)
		start_afresh(subject);
	subject->sampling_started_ns = sampling->started_ns;
	if (profile->total != samples->profile->total || subject->names != location_generation())
		samples->version++;
	subject->names = location_generation();
	take_counts(subject, profile);
	samples->owned->notes.count = 0;
	profile_describe_as(samples->owned, profile);
	samples->owned->duration_ns = subject->sampled_ns;
}

void subject_take_samples(struct subject *subject, struct monitor *monitor)
{
	monitor_lock(monitor);

	const struct sampling *sampling = monitor_live(monitor);

	if (sampling && sampling->process_id == subject->process->id) {
		if (subject->process->alive)
			subject->sampled_ns = clock_now() - sampling->started_ns;
		take_threads(subject, sampling);
		if (subject->samples->holders == 1)
			take_profile(subject, sampling);
	}
	monitor_unlock(monitor);
}

void subject_free(struct subject *subject)
{
	feed_free_process(subject->process);
	samples_release(subject->samples);
	stack_pool_free(&subject->stacks);
	vec_free(&subject->table.notices);
	vec_free(&subject->threads);
	vec_free(&subject->mirror);
}
