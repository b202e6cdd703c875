/* Threads that are ready, and wait for a CPU longer than they run. */
#include "model/detectors/facts.h"

#include "model/cpu_users.h"

#define STARVED_NS (5 * NS_PER_S)
/* The kernel adds a wait for a CPU only when it ends, so shorter steps are too lumpy. */
#define STEP_NS (900 * NS_PER_MS)

struct hunger {
	const struct thread_list *before; /* held */
	uint64_t before_ns;
	uint64_t since_ns, queued_ns, cpu_ns; /* of the steps in a row in which it starved */
};

struct starved {
	uint64_t span_ns, queued_ns, cpu_ns;
	struct cpu_users users;
};

static void release_hunger(void *memo)
{
	thread_list_release(((struct hunger *)memo)->before);
}

static const struct memo_type hunger_type = { sizeof(struct hunger), STARVED_NS, release_hunger };

static uint64_t gain(uint64_t now, uint64_t before)
{
	return now > before ? now - before : 0;
}

static void step(struct hunger *hunger, const struct process *process)
{
	uint64_t queued_ns = 0, cpu_ns = 0, span_ns = process->looked_ns - hunger->before_ns;

	for (size_t i = 0; hunger->before && i < process->thread_list->threads.count; i++) {
		const struct thread *thread = &process->thread_list->threads.at[i];
		const struct thread *before = thread_list_find(hunger->before, thread->tid);

		if (before) {
			queued_ns += gain(thread->queued_ns, before->queued_ns);
			cpu_ns += gain(thread->cpu_ns, before->cpu_ns);
		}
	}
	/* A process that wakes for a moment now and then is not held up by a queue. */
	if (hunger->before && queued_ns > cpu_ns && queued_ns >= span_ns / 2) {
		hunger->since_ns = hunger->since_ns ?: hunger->before_ns;
		hunger->queued_ns += queued_ns;
		hunger->cpu_ns += cpu_ns;
	} else {
		hunger->since_ns = hunger->queued_ns = hunger->cpu_ns = 0;
	}
	thread_list_release(hunger->before);
	hunger->before = thread_list_hold(process->thread_list);
	hunger->before_ns = process->looked_ns;
}

static void report(struct look *look, const struct process *process, const struct hunger *hunger)
{
	struct starved figures = { hunger->before_ns - hunger->since_ns, hunger->queued_ns,
				   hunger->cpu_ns, cpu_users_of(look->table, process) };
	struct finding finding = finding_new(&starved_detector.type, &figures, sizeof(figures));

	finding.since_ns = hunger->since_ns;
	vec_each(thread, &process->thread_list->threads)
		if (activity_is_runnable(thread->activity))
			vec_push(&finding.tids, thread->tid);
	for (size_t i = 0; i < figures.users.count; i++)
		look_blame_process(&finding, figures.users.at[i].pid);
	look_report(look, process, &finding);
	finding_free(&finding);
}

static void find_starved(struct look *look)
{
	vec_each(each, &look->table->processes) {
		const struct process *process = *each;

		if (!process->alive || !process->thread_list || process->own)
			continue;

		struct hunger *hunger = process->activities[ACTIVITY_QUEUED]
						? look_memo(look, &hunger_type, process->id)
						: look_find_memo(look, &hunger_type, process->id);

		if (!hunger)
			continue;
		if (process->looked_ns - hunger->before_ns >= STEP_NS)
			step(hunger, process);
		/* The wait for a quota counts as one for a CPU, and has its own finding. */
		if (hunger->since_ns &&
		    hunger->before_ns - hunger->since_ns >= STARVED_NS - STEP_NS / 9 &&
		    !look_has_reported(look, process, FINDING_THROTTLED))
			report(look, process, hunger);
	}
}

static void describe_starved(const void *data, struct finding_words *words)
{
	const struct starved *figures = data;
	const struct cpu_user *heaviest =
		cpu_users_are_known(&figures->users) ? figures->users.at : NULL;
	double percent =
		100.0 * (double)figures->queued_ns / (double)(figures->queued_ns + figures->cpu_ns);
	char *name = heaviest ? cpu_users_name(heaviest) : NULL,
	     *users = cpu_users_describe(&figures->users);

	if (!heaviest)
		finding_say(&words->text, _("waits for a CPU %.0f%% of its time"), percent);
	else if (heaviest->is_subject)
		finding_say(&words->text,
			    _("waits for a CPU %.0f%% of its time, behind its own threads"),
			    percent);
	else
		finding_say(&words->text, _("waits for a CPU %.0f%% of its time, behind %s"),
			    percent, name);
	finding_say(&words->evidence,
		    _("In %s its threads ran for %s, and were ready but without a CPU for %s."),
		    TIME(figures->span_ns), TIME(figures->cpu_ns), TIME(figures->queued_ns));
	finding_say(&words->evidence, "%s", users);
	if (!heaviest)
		finding_say(&words->remedy, "%s",
			    _("Watch the whole machine to see who has the CPUs, and check this "
			      "process's affinity (taskset -p) and CPU weight."));
	else if (heaviest->is_subject)
		finding_say(&words->remedy, "%s",
			    _("Run fewer threads at once, in a pool no larger than the number of "
			      "cores, or add CPUs."));
	else
		finding_say(&words->remedy,
			    _("Give %s less of the CPUs (renice, or CPUWeight= in its unit), move "
			      "it elsewhere, or add CPUs."),
			    name);
	free(name);
	free(users);
}

const struct detector starved_detector = {
	{ FINDING_STARVED, FINDING_FROM_WAITS, describe_starved }, find_starved, 2 * NS_PER_S
};
