#include "model/spawn_detector.h"

#include <assert.h>
#include <string.h>

#include "model/advice.h"
#include "model/spawn_figures.h"
#include "util/clock.h"

#define MINUTE_NS (60 * NS_PER_S)

enum {
	CHURN_THREADS = 200,
	CHURN_A_MINUTE = 1000,
	SLOW_CREATIONS = 5,
};

union figures {
	struct failing_figures failing;
	struct near_limit_figures near_limit;
	struct leak_figures leak;
	struct slow_figures slow;
	struct slow_cpu_figures slow_cpu;
	struct churn_figures churn;
	struct big_stacks_figures big_stacks;
};

/* Fills its member of `figures` if the finding holds, and says whether it does. */
typedef bool detect_fn(const struct process *process, const struct circumstances *circumstances,
		       union figures *figures);

typedef uint64_t site_weight_fn(const struct site *site);

static uint64_t by_failures(const struct site *site)
{
	return site->recent.failed;
}

static uint64_t by_short_lives(const struct site *site)
{
	return site->recent.short_lived;
}

static uint64_t by_slowness(const struct site *site)
{
	return site->recent.slow_cpu_ns + site->recent.slow_memory_ns + site->recent.slow_lock_ns;
}

/* A pool that was started earlier may have more threads than the site that is leaking now. */
static uint64_t by_growth(const struct site *site)
{
	return site->recent.spawned > site->recent.exited
		       ? site->recent.spawned - site->recent.exited
		       : 0;
}

static uint64_t by_alive(const struct site *site)
{
	return site->alive;
}

static uint64_t by_spawns(const struct site *site)
{
	return site->recent.spawned;
}

/* Not by who mapped new stacks: a site that joins does so whenever the other has taken its own. */
static uint64_t by_kept_stacks(const struct site *site)
{
	return site->total.exited - MIN(site->reused, site->total.exited);
}

static uint64_t by_stack_bytes(const struct site *site)
{
	return site->stack_size > 0 ? (site->alive + !!site->total.spawned) * site->stack_size : 0;
}

static struct blame blame_none(const struct process *process)
{
	return (struct blame){ .runtime = process->runtime };
}

/* The heaviest site, if any has weight. */
static struct blame blame_by(const struct process *process, site_weight_fn *weight)
{
	struct blame blame = blame_none(process);
	const struct site *heaviest = NULL;
	uint64_t most = 0;
	double sum = 0;

	vec_each(site, &process->sites) {
		sum += (double)weight(*site);
		if (weight(*site) > most) {
			most = weight(*site);
			heaviest = *site;
		}
	}
	if (!heaviest)
		return blame;
	blame.origin = origin_of(heaviest->start, heaviest->stack);
	blame.percent = (int)(100 * (double)most / sum + 0.5);
	if (heaviest->thread_name && strcmp(heaviest->thread_name, process->comm) != 0)
		blame.thread_name = heaviest->thread_name;
	blame.many_pools = abandoned_name_has_many_pools(heaviest->thread_name);
	blame.stack_size = heaviest->stack_size;
	return blame;
}

static bool has_weight(const struct process *process, site_weight_fn *weight)
{
	vec_each(site, &process->sites)
		if (weight(*site))
			return true;
	return false;
}

static struct limit_use use_of(const struct process *process, const struct limit *limit,
			       int64_t threads)
{
	const struct diagnosis *diagnosis = process->diagnosis;
	struct limit_use use = { .limit = *limit,
				 .pid = process->pid,
				 .threads = threads,
				 .alive = process->alive,
				 .leaks = diagnosis->leak.kind };

	if (limit->kind && diagnosis->limit_users.kind == limit->kind)
		use.limit_users = diagnosis->limit_users;
	return use;
}

static bool detect_failing(const struct process *process,
			   UNUSED const struct circumstances *circumstances, union figures *figures)
{
	const struct failure *failure = &process->failure;

	if (!process->recent.failed)
		return false;
	figures->failing = (struct failing_figures){
		.blame = blame_by(process, by_failures),
		.use = use_of(process, &process->diagnosis->refused, failure->usage.threads),
		.count = process->recent.failed,
		.error = failure->error,
		.stack_size = failure->stack_size,
	};
	return true;
}

static bool detect_near_limit(const struct process *process,
			      const struct circumstances *circumstances, union figures *figures)
{
	if (!process->limit.kind || !circumstances->answers_for_limit ||
	    limit_percent(&process->limit) < LIMIT_NEAR_PERCENT)
		return false;
	figures->near_limit = (struct near_limit_figures){
		.blame = blame_by(process, by_growth),
		.use = use_of(process, &process->limit,
			      MAX(process->diagnosis->last_usage.threads, 1)),
	};
	return true;
}

static struct blame blame_for_leak(const struct process *process)
{
	switch (process->diagnosis->leak.kind) {
	case LEAK_THREADS:
	case LEAK_SLOW:
		if (has_weight(process, by_growth))
			return blame_by(process, by_growth);
		return blame_by(process, has_weight(process, by_alive) ? by_alive : by_spawns);
	case LEAK_UNJOINED:
		return blame_by(process, by_kept_stacks);
	case LEAK_NONE:
	case LEAK_OLD_THREADS:
	case LEAK_OLD_UNJOINED:
		break; /* no site is known of what leaked before watching began */
	}
	return blame_none(process);
}

/* The one that refuses it, or else the first that it will reach, or else the nearest. */
static struct limit limit_for_leak(const struct process *process, bool refused)
{
	const struct leak *leak = &process->diagnosis->leak;
	struct limit limit = refused		? process->diagnosis->refused
			     : leak->ahead.kind ? leak->ahead
						: process->limit;
	bool unjoined = leak->kind == LEAK_UNJOINED || leak->kind == LEAK_OLD_UNJOINED;

	/* Stacks that merge are neither tasks nor mappings, so the nearest says nothing of them. */
	if (unjoined && leak->merged && !leak->ahead.kind && !process->recent.failed)
		limit.kind = LIMIT_NONE;
	if (!leak->ahead.kind || !process->alive)
		limit.time_left_ns = -1;
	return limit;
}

static bool detect_leak(const struct process *process, const struct circumstances *circumstances,
			union figures *figures)
{
	const struct diagnosis *diagnosis = process->diagnosis;
	bool refused = process->recent.failed && diagnosis->refused.kind;

	if (!diagnosis->leak.kind)
		return false;
	figures->leak = (struct leak_figures){
		.blame = blame_for_leak(process),
		.leak = diagnosis->leak,
		.limit = limit_for_leak(process, refused),
		.refused = refused,
		.now_ns = circumstances->table->time_ns,
	};
	return true;
}

/* FINDING_COUNT where creations are not slow. */
static enum finding_id why_slow(const struct tally *recent)
{
	uint64_t most = MAX(MAX(recent->slow_cpu_ns, recent->slow_lock_ns), recent->slow_memory_ns);

	if (recent->slow < SLOW_CREATIONS || recent->slow * 100 < recent->timed || !most)
		return FINDING_COUNT;
	if (most == recent->slow_memory_ns)
		return FINDING_SLOW_MEMORY;
	return most == recent->slow_lock_ns ? FINDING_SLOW_LOCK : FINDING_SLOW_CPU;
}

static bool is_slow_for(enum finding_id cause, const struct process *process,
			struct slow_figures *slow)
{
	const struct durations *durations = process->durations;

	if (why_slow(&process->recent) != cause)
		return false;
	*slow = (struct slow_figures){ blame_by(process, by_slowness), process->recent, -1, -1 };
	if (durations && durations->latency.count) {
		slow->median_ns = (int64_t)histogram_percentile(&durations->latency, 0.5);
		slow->slowest_ns = (int64_t)durations->latency.max_ns;
	}
	return true;
}

static bool detect_slow_memory(const struct process *process,
			       UNUSED const struct circumstances *circumstances,
			       union figures *figures)
{
	return is_slow_for(FINDING_SLOW_MEMORY, process, &figures->slow);
}

static bool detect_slow_lock(const struct process *process,
			     UNUSED const struct circumstances *circumstances,
			     union figures *figures)
{
	return is_slow_for(FINDING_SLOW_LOCK, process, &figures->slow);
}

static bool detect_slow_cpu(const struct process *process,
			    const struct circumstances *circumstances, union figures *figures)
{
	struct slow_cpu_figures *cpu = &figures->slow_cpu;

	if (!is_slow_for(FINDING_SLOW_CPU, process, &cpu->slow))
		return false;
	cpu->users = cpu_users_of(circumstances->table, process);
	cpu->throttled = process->quota.throttled_periods ? process->quota.owner : NULL;
	return true;
}

static bool churns(const struct process *process)
{
	double count = (double)process->recent.short_lived;

	return count >= CHURN_THREADS &&
	       count * MINUTE_NS >= CHURN_A_MINUTE * (double)process->recent_ns;
}

static bool detect_churn(const struct process *process,
			 UNUSED const struct circumstances *circumstances, union figures *figures)
{
	const struct durations *durations = process->durations;
	struct churn_figures *churn = &figures->churn;

	if (!churns(process))
		return false;
	*churn = (struct churn_figures){
		.blame = blame_by(process, by_short_lives),
		.short_lived = process->recent.short_lived,
		.exited = process->recent.exited,
		.span_ns = process->recent_ns,
		.median_life_ns = -1,
		.creating_ns = -1,
	};
	if (durations && durations->lifetime.count)
		churn->median_life_ns = (int64_t)histogram_percentile(&durations->lifetime, 0.5);
	if (durations && durations->latency.count)
		churn->creating_ns = (int64_t)durations->latency.sum_ns;
	return true;
}

static bool detect_big_stacks(const struct process *process,
			      UNUSED const struct circumstances *circumstances,
			      union figures *figures)
{
	const struct diagnosis *diagnosis = process->diagnosis;

	if (!diagnosis_has_big_stacks(diagnosis))
		return false;
	figures->big_stacks = (struct big_stacks_figures){
		.blame = diagnosis->survey.count ? blame_none(process)
						 : blame_by(process, by_stack_bytes),
		.stacks = diagnosis->stacks,
		.bytes = diagnosis->stack_bytes,
		.address_space_max = diagnosis->last_usage.address_space_max,
	};
	return true;
}

static const struct spawn_detector {
	struct finding_type type;
	detect_fn *detect;
} detectors[] = {
	{ { FINDING_FAILING, FINDING_FROM_SPAWNS, advice_failing }, detect_failing },
	{ { FINDING_NEAR_LIMIT, FINDING_FROM_SPAWNS, advice_near_limit }, detect_near_limit },
	{ { FINDING_LEAK, FINDING_FROM_SPAWNS, advice_leak }, detect_leak },
	{ { FINDING_SLOW_MEMORY, FINDING_FROM_SPAWNS, advice_slow_memory }, detect_slow_memory },
	{ { FINDING_SLOW_LOCK, FINDING_FROM_SPAWNS, advice_slow_lock }, detect_slow_lock },
	{ { FINDING_SLOW_CPU, FINDING_FROM_SPAWNS, advice_slow_cpu }, detect_slow_cpu },
	{ { FINDING_CHURN, FINDING_FROM_SPAWNS, advice_churn }, detect_churn },
	{ { FINDING_BIG_STACKS, FINDING_FROM_SPAWNS, advice_big_stacks }, detect_big_stacks },
};

void spawn_detectors_run(struct process *process, const struct circumstances *circumstances)
{
	union figures figures;

	assert(process->diagnosis);
	memset(&figures, 0, sizeof(figures));
	findings_remove(&process->findings, FINDING_FROM_SPAWNS);
	for (size_t i = 0; i < ARRAY_SIZE(detectors); i++)
		if (detectors[i].detect(process, circumstances, &figures))
			findings_add(&process->findings,
				     finding_new(&detectors[i].type, &figures, sizeof(figures)));
}
