#include "monitor/quotas.h"

#include "reader/quota.h"
#include "util/clock.h"

#define WITH_QUOTA_NS (NS_PER_S / 2)
#define WITHOUT_QUOTA_NS (5 * NS_PER_S)
/* A process that uses less of a core than this cannot be held back by the smallest quota. */
#define BUSY_PERCENT 0.9

enum {
	MOST_AT_ONCE = 16,
};

struct quota_job {
	struct job job;
	struct processes *processes;
	pid_t pid;
	struct quota quota;
};

static void read_quota(struct job *job, void *mounts)
{
	struct quota_job *asked = (struct quota_job *)job;

	asked->quota = quota_read(mounts, asked->pid);
}

static void take_quota(struct job *job, bool ran)
{
	const struct quota_job *asked = (struct quota_job *)job;
	struct tracked *tracked = processes_by_id(asked->processes, job->subject);

	if (ran && tracked)
		tracked->process.quota = asked->quota;
}

static bool is_due(const struct process *process, uint64_t now_ns)
{
	const struct quota *quota = &process->quota;
	bool busy = process->cpu_percent >= BUSY_PERCENT || process->activities[ACTIVITY_QUEUED] ||
		    process->activities[ACTIVITY_CPU];

	/* One with a finding is read on, so that the finding can end. */
	return process->thread_list && (busy || (quota->owner && process->findings.count)) &&
	       (!quota->read_ns ||
		now_ns - quota->read_ns >= (quota->owner ? WITH_QUOTA_NS : WITHOUT_QUOTA_NS));
}

static int by_age(const void *left, const void *right)
{
	uint64_t a = (*(struct process *const *)left)->quota.read_ns;
	uint64_t b = (*(struct process *const *)right)->quota.read_ns;

	return (a > b) - (a < b);
}

void quotas_update(const struct parts *parts, struct processes *processes)
{
	static const struct job_ops ops = { read_quota, take_quota, NULL };
	VEC(struct process *) due = { 0 };
	uint64_t now = parts->now();

	vec_each(row, &parts->table->processes)
		if (is_due(*row, now))
			vec_push(&due, *row);
	if (due.count > MOST_AT_ONCE)
		qsort(due.at, due.count, sizeof(*due.at), by_age);
	for (size_t i = 0; i < MIN(due.count, MOST_AT_ONCE); i++) {
		struct quota_job job = { .job = { .ops = &ops, .subject = due.at[i]->id },
					 .processes = processes,
					 .pid = due.at[i]->pid };

		jobs_post(parts->lookups, xmemdup(&job, sizeof(job)));
	}
	vec_free(&due);
}
