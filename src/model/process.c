#include "model/process.h"

#include <string.h>

#include "model/window.h"
#include "util/i18n.h"

void trend_clear(struct trend *trend)
{
	for (int i = 0; i < TREND_LENGTH; i++)
		trend->rate[i] = -1;
}

void trend_push(struct trend *trend, double rate)
{
	memmove(trend->rate, trend->rate + 1, (TREND_LENGTH - 1) * sizeof(*trend->rate));
	trend->rate[TREND_LENGTH - 1] = (float)rate;
}

void process_init(struct process *process)
{
	*process = (struct process){
		.cpu_percent = -1,
		.rss = -1,
		.fork_rate = -1,
		.stuck = { .count = -1 },
		.usage = usage_unknown,
		.limit = { .time_left_ns = -1 },
	};
	trend_clear(&process->trend);
}

void process_clear_counts(struct process *process)
{
	vec_each(site, &process->sites)
		site_free(*site);
	vec_free(&process->sites);
	window_free(process->window);
	shared_release(process->durations);
	free(process->diagnosis);
	findings_clear(&process->findings);
	process->window = NULL;
	process->durations = NULL;
	process->diagnosis = NULL;
	process->total = process->recent = (struct tally){ 0 };
	process->failure = (struct failure){ 0 };
	process->spawn_rate = process->exit_rate = process->fail_rate = 0;
	trend_clear(&process->trend);
}

void process_release(struct process *process)
{
	process_clear_counts(process);
	free(process->command_line);
	thread_list_release(process->thread_list);
}

static struct site *copy_site(const struct site *site)
{
	struct site *copy = xmemdup(site, sizeof(*site));

	shared_hold(copy->latency);
	shared_hold(copy->lifetime);
	copy->window = NULL;
	copy->trend = NULL;
	return copy;
}

struct process *process_copy(const struct process *process)
{
	struct process *copy = xmemdup(process, sizeof(*process));

	copy->command_line = process->command_line ? xstrdup(process->command_line) : NULL;
	copy->diagnosis = NULL;
	copy->window = NULL;
	shared_hold(copy->durations);
	memset(&copy->sites, 0, sizeof(copy->sites));
	vec_each(site, &process->sites)
		vec_push(&copy->sites, copy_site(*site));
	copy->findings = (finding_vec){ 0 };
	vec_each(finding, &process->findings)
		vec_push(&copy->findings, finding_copy(finding));
	thread_list_hold(copy->thread_list);
	return copy;
}

void process_free(struct process *process)
{
	if (process)
		process_release(process);
	free(process);
}

static const struct {
	const char *name, *reason;
} unreadables[] = {
	[UNREADABLE_MMAP_LOCK] = { "mmap-lock", N_("it holds its mmap lock") },
	[UNREADABLE_FILES] = { "files", N_("a read of its files does not return") },
};

const char *process_unreadable_name(enum unreadable unreadable)
{
	return unreadables[unreadable].name;
}

const char *process_unreadable_reason(enum unreadable unreadable)
{
	return unreadable ? _(unreadables[unreadable].reason) : NULL;
}
