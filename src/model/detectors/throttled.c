/* A cgroup that keeps using up its CPU quota. */
#include "model/detectors/facts.h"

#include "util/text.h"

#define HALF_WINDOW_NS (5 * NS_PER_S)

enum {
	FEWEST_PERIODS = 8,
};

/* Readings are compared with one that is between a half and a whole window old. */
struct baseline {
	struct quota older, newer;
	uint64_t since_ns;
};

struct throttled {
	struct quota gained; /* its counts are those of `span_ns` */
	uint64_t span_ns;
};

static const struct memo_type baseline_type = { sizeof(struct baseline), 2 * HALF_WINDOW_NS, NULL };

static void examine(struct look *look, const struct process *process)
{
	struct baseline *baseline = look_memo(look, &baseline_type, process->id);
	const struct quota *now = &process->quota, *older = &baseline->older;

	if (older->owner != now->owner || now->periods < baseline->newer.periods ||
	    now->throttled_periods < baseline->newer.throttled_periods)
		*baseline = (struct baseline){ *now, *now, 0 };
	if (now->read_ns - baseline->newer.read_ns >= HALF_WINDOW_NS) {
		baseline->older = baseline->newer;
		baseline->newer = *now;
	}

	struct throttled figures = { *now, now->read_ns - older->read_ns };

	figures.gained.periods -= older->periods;
	figures.gained.throttled_periods -= older->throttled_periods;
	figures.gained.throttled_ns -= older->throttled_ns;
	if (figures.gained.periods < FEWEST_PERIODS ||
	    4 * figures.gained.throttled_periods < figures.gained.periods) {
		baseline->since_ns = 0;
		return;
	}

	struct finding finding = finding_new(&throttled_detector.type, &figures, sizeof(figures));

	finding.since_ns = baseline->since_ns = baseline->since_ns ?: older->read_ns;
	for (size_t i = 0; process->thread_list && i < process->thread_list->threads.count; i++)
		if (activity_is_runnable(process->thread_list->threads.at[i].activity))
			vec_push(&finding.tids, process->thread_list->threads.at[i].tid);
	look_report(look, process, &finding);
	finding_free(&finding);
}

/* Those of a cgroup's processes that sleep lose nothing by its quota. */
static void find_throttled(struct look *look)
{
	vec_each(each, &look->table->processes) {
		const struct process *process = *each;

		if (process->alive && !process->own && process->quota.owner &&
		    process->quota.period_ns &&
		    (process->cpu_percent >= 1 || process->activities[ACTIVITY_CPU] ||
		     process->activities[ACTIVITY_QUEUED]))
			examine(look, process);
	}
}

static void describe_throttled(const void *data, struct finding_words *words)
{
	const struct throttled *figures = data;
	const struct quota *quota = &figures->gained;
	const char *owner = quota->owner;
	unsigned long long percent =
		(100 * quota->quota_ns + quota->period_ns / 2) / quota->period_ns;
	unsigned long long raised = MAX(2 * percent, 1);

	finding_say(&words->text, _("throttled in %s of %s periods by a CPU quota of %llu%% (%s)"),
		    COUNT(quota->throttled_periods), COUNT(quota->periods), percent, owner);
	finding_say(&words->evidence,
		    _("%s may use %s of CPU time in every %s. In the last %s it used that up in %s "
		      "of %s periods, and was held back for %s, summed over the CPUs."),
		    owner, TIME(quota->quota_ns), TIME(quota->period_ns), TIME(figures->span_ns),
		    COUNT(quota->throttled_periods), COUNT(quota->periods),
		    TIME(quota->throttled_ns));
	if (owner[0] != '/' && (text_ends_with(owner, ".service") ||
				text_ends_with(owner, ".scope") || text_ends_with(owner, ".slice")))
		finding_say(&words->remedy,
			    _("Raise the quota: systemctl set-property %s CPUQuota=%llu%%"), owner,
			    raised);
	else if (text_starts_with(owner, "docker:"))
		finding_say(&words->remedy,
			    _("Raise the quota: docker update --cpus %llu.%02llu %s"), raised / 100,
			    raised % 100, owner + sizeof("docker:") - 1);
	else if (owner[0] == '/' && owner[1])
		finding_say(&words->remedy,
			    _("Raise the quota: write %llu to cpu.max (or cpu.cfs_quota_us) of the "
			      "cgroup %s."),
			    (unsigned long long)(2 * quota->quota_ns / NS_PER_US), owner);
	else
		finding_say(&words->remedy,
			    _("Raise the container's CPU limit to %llu%% of a core: --cpus for "
			      "Docker and Podman, resources.limits.cpu for Kubernetes."),
			    raised);
}

const struct detector throttled_detector = {
	{ FINDING_THROTTLED, FINDING_FROM_WAITS, describe_throttled }, find_throttled, 3 * NS_PER_S
};
