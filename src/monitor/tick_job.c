#include "monitor/tick_job.h"

struct tick_job {
	struct job job;
	const struct reader_ops *reader;
	struct tick_order order;
	struct tick tick;
};

static bool enter(void *job, uint64_t process_id)
{
	return job_enter(job, process_id);
}

static void run(struct job *job, void *reader)
{
	struct tick_job *asked = (struct tick_job *)job;

	if (asked->order.only_notes)
		asked->reader->annotate(reader, &asked->tick);
	else
		asked->reader->sample(reader, &asked->tick, enter, job);
}

static void done(struct job *job, bool ran)
{
	const struct tick_job *asked = (struct tick_job *)job;
	const struct tick_order *order = &asked->order;
	const struct tick *tick = &asked->tick;

	for (size_t i = 0; ran && i < tick->processes.count; i++) {
		const struct tick_process *part = &tick->processes.at[i];
		struct tracked *tracked = processes_by_id(order->processes, part->image.process_id);

		if (!tracked || !tracked->process.alive || tracked->execs != part->image.execs ||
		    !part->listed)
			continue;
		threads_take(tracked, tick, part);
		if (!part->runtime)
			continue;
		tracked->process.runtime = part->runtime;
		if (!part->unchanged)
			inspect_plan(order->inspector, tracked, true);
	}
	order->done(order->context, ran ? tick : NULL);
}

static void release(struct job *job)
{
	tick_release(&((struct tick_job *)job)->tick);
}

void tick_post(const struct tick_order *order, const struct tick *tick)
{
	static const struct job_ops ops = { run, done, release };
	struct tick_job job = { .job = { .ops = &ops, .background = !tick->every_thread },
				.reader = order->parts->reader,
				.order = *order,
				.tick = *tick };

	jobs_post(order->parts->reads, xmemdup(&job, sizeof(job)));
}
