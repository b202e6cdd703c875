#include "model/process.h"

#include <string.h>

#include "model/window.h"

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
		.usage = usage_unknown,
		.limit = { .time_left_ns = -1 },
	};
	trend_clear(&process->trend);
}

void process_clear_activity(struct process *process)
{
	vec_each(site, &process->sites)
		site_free(*site);
	vec_free(&process->sites);
	if (process->activity)
		window_free(process->activity->window);
	free(process->activity);
	free(process->diagnosis);
	findings_clear(&process->findings);
	process->activity = NULL;
	process->diagnosis = NULL;
	process->total = process->recent = (struct tally){ 0 };
	process->failure = (struct failure){ 0 };
	process->spawn_rate = process->exit_rate = process->fail_rate = 0;
	trend_clear(&process->trend);
}

void process_release(struct process *process)
{
	process_clear_activity(process);
	free(process->command_line);
}
