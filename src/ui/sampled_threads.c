#include "ui/sampled_threads.h"

#include <assert.h>

#include "model/numbering.h"
#include "util/text.h"

struct summary {
	const struct sample *sample; /* the one that stands for the thread */
	struct idle_answer doing;
	uint64_t count, on_cpu;
};

static bool outweighs(const struct summary *a, const struct summary *b)
{
	bool a_idle = a->doing.activity == ACTIVITY_IDLE,
	     b_idle = b->doing.activity == ACTIVITY_IDLE;

	return a_idle != b_idle ? b_idle : a->count > b->count;
}

static struct thread thread_of(const struct summary *summary, uint64_t interval_ns,
			       uint64_t period_ns)
{
	const struct sample_labels *labels = &summary->sample->labels;
	struct thread thread = {
		.tid = labels->tid,
		.name = labels->thread,
		.activity = summary->doing.activity,
		.wait = { .kind = summary->doing.kind, .call = labels->wait },
		.stack = summary->sample->stack,
		.since_ns = interval_ns ? SAMPLED_THREADS_NOW - summary->count * interval_ns : 0,
		.dated = true,
		.cpu_percent = period_ns && interval_ns
				       ? 100.0 * summary->on_cpu * interval_ns / period_ns
				       : -1,
	};

	if (labels->peer && *labels->peer == '/')
		thread.wait.object = labels->peer;
	else
		thread.wait.peer = labels->peer;
	return thread;
}

struct process *sampled_threads(const struct profile *profile, const struct timeline_range *range,
				struct idle_rules *rules)
{
	struct process *process = xmalloc(sizeof(*process));
	struct thread_list *list = thread_list_new();
	VEC(struct summary) summaries = { 0 };
	struct hash numbers = { 0 };

	process_init(process);
	vec_each(each, &profile->samples) {
		const struct sample *sample = *each;
		uint64_t count = range ? timeline_count_sample(sample, profile->interval_ns, *range)
				       : sample->count;

		if (!count || !sample->labels.tid || sample->labels.state == SAMPLE_PARKED)
			continue;

		struct summary next = { sample, timeline_classify(sample, rules), count, 0 };
		uint32_t number = numbering_of(&numbers, sample->labels.tid);

		if (number == summaries.count)
			vec_push(&summaries, next);
		assert(number < summaries.count);

		struct summary *summary = &summaries.at[number];

		summary->on_cpu += next.doing.activity == ACTIVITY_CPU ? count : 0;
		next.on_cpu = summary->on_cpu;
		if (outweighs(&next, summary))
			*summary = next;
		text_copy(process->comm, sizeof(process->comm), sample->labels.process ?: "?");
	}
	vec_each(summary, &summaries) {
		struct thread thread =
			thread_of(summary, profile->interval_ns,
				  range ? range->to_ns - range->from_ns : profile->duration_ns);

		thread_list_add(list, &thread);
	}
	thread_list_finish(list);
	process->thread_list = list;
	vec_free(&summaries);
	hash_free(&numbers, NULL);
	return process;
}
