#include "model/detector.h"

#include "model/detectors/facts.h"

/* In this order, since one may account for threads that a later one would report. */
static const struct detector *const all[] = {
	&deadlock_detector,    &orphaned_detector,  &convoy_detector,
	&gil_detector,	       &stuck_detector,	    &stall_detector,
	&parked_leak_detector, &throttled_detector, &starved_detector,
};

struct detectors {
	uint64_t looks;
	struct hash memos, loop_frames;
	struct idle_rules *idle_rules;
};

struct detectors *detectors_new(void)
{
	struct detectors *detectors = xcalloc(1, sizeof(*detectors));

	detectors->idle_rules = idle_rules_new(NULL);
	return detectors;
}

void detectors_free(struct detectors *detectors)
{
	if (!detectors)
		return;
	look_expire_memos(&detectors->memos, UINT64_MAX);
	hash_free(&detectors->memos, NULL);
	hash_free(&detectors->loop_frames, NULL);
	idle_rules_free(detectors->idle_rules);
	free(detectors);
}

bool detectors_run(struct detectors *detectors, struct table *table)
{
	struct wait_graph *graph = wait_graph_new(table);
	struct look look = { .table = table,
			     .graph = graph,
			     .now_ns = table->time_ns,
			     .number = ++detectors->looks,
			     .idle_rules = detectors->idle_rules,
			     .memos = &detectors->memos,
			     .loop_frames = &detectors->loop_frames };

	look_expire_memos(look.memos, look.now_ns);
	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		look.detector = all[i];
		all[i]->run(&look);
	}
	vec_each(process, &table->processes)
		look_drop_stale(&look, *process);
	hash_free(&look.explained, NULL);
	hash_free(&look.in_handler, NULL);
	wait_graph_free(graph);
	return look.urgent;
}

struct coverage {
	uint64_t processes, threads;
	uint64_t unreadable, unseen; /* processes */
	uint64_t without_stack, without_holder;
};

static void cover(struct coverage *coverage, const struct process *process)
{
	const struct thread_list *list = process->thread_list;

	if (!process->alive || process->own)
		return;
	coverage->unreadable += process->unreadable != READABLE;
	coverage->unseen += !list && process->unreadable == READABLE;
	if (!list)
		return;
	coverage->processes++;
	coverage->threads += list->threads.count - process->activities[ACTIVITY_UNKNOWN];
	if (process->unreadable ||
	    process->activities[ACTIVITY_IDLE] == (int64_t)list->threads.count)
		return;
	vec_each(thread, &list->threads) {
		coverage->without_stack += thread->activity == ACTIVITY_UNKNOWN ||
					   (!thread->stack && thread->activity != ACTIVITY_IDLE &&
					    !activity_is_runnable(thread->activity));
		coverage->without_holder += thread->activity == ACTIVITY_LOCK &&
					    !thread->wait.holder_tid && !thread->wait.holder_pid;
	}
}

static void describe_gaps(const struct coverage *coverage, const struct process *only, char **text)
{
	if (only && only->unreadable)
		finding_say(text, _("Its stacks and locks cannot be read: %s."),
			    process_unreadable_reason(only->unreadable));
	else if (coverage->unreadable)
		finding_say(text,
			    P_("%s process cannot be read.", "%s processes cannot be read.",
			       coverage->unreadable),
			    COUNT(coverage->unreadable));
	if (coverage->unseen && coverage->processes)
		finding_say(text,
			    P_("%s process has not been looked at.",
			       "%s processes have not been looked at.", coverage->unseen),
			    COUNT(coverage->unseen));
	if (coverage->without_stack)
		finding_say(text,
			    P_("%s waiting thread has not been read yet.",
			       "%s waiting threads have not been read yet.",
			       coverage->without_stack),
			    COUNT(coverage->without_stack));
	if (coverage->without_holder)
		finding_say(text,
			    P_("%s thread waits for a lock whose holder is not known.",
			       "%s threads wait for a lock whose holder is not known.",
			       coverage->without_holder),
			    COUNT(coverage->without_holder));
}

char *detectors_describe_checks(const struct table *table, const struct process *only)
{
	struct coverage coverage = { 0 };
	char *text = NULL;

	if (only)
		cover(&coverage, only);
	for (size_t i = 0; !only && i < table->processes.count; i++)
		cover(&coverage, table->processes.at[i]);

	if (only && !only->alive)
		finding_say(
			&text, "%s",
			_("No findings about its spawns. It has ended, so has no waits to check."));
	else if (!table->reads_stacks)
		finding_say(&text, "%s",
			    _("No findings. Hangs are not checked: that needs "
			      "thread_profiler.enabled."));
	else if (!coverage.processes)
		finding_say(&text, "%s",
			    _("No findings so far: no thread has been looked at yet."));
	else
		finding_say(&text,
			    P_("No findings: %s thread checked for hangs, starvation, leaks and "
			       "limits.",
			       "No findings: %s threads checked for hangs, starvation, leaks and "
			       "limits.",
			       coverage.threads),
			    COUNT(coverage.threads));
	if (table->reads_stacks)
		describe_gaps(&coverage, only, &text);
	if (table->sight != SIGHT_LATENCY)
		finding_say(&text, "%s", _("Slow and failed creations are not checked."));
	return text;
}
