#include "monitor/counts.h"

#include <string.h>

#include "model/window.h"
#include "monitor/sites.h"
#include "util/clock.h"

/* What a creation costs its target, as the benchmarks measure it. */
#define COUNTING_COST_NS 1500.0
#define PROBING_COST_NS 2500.0

_Static_assert(sizeof(struct tally) == sizeof(struct abi_tally), "one is copied onto the other");

/* Totals as they stood at the last regular refresh, from which rates are measured. */
struct mark {
	struct tally tally;
	uint64_t forked;
};

struct counts_of {
	struct abi_activity *counted; /* the kernel's value as last read, or NULL */
	struct mark mark;
	uint64_t forks_ignored; /* from before a reset */
	uint64_t cpu_ns, cpu_read_ns;
	bool moved;
};

struct counts {
	const struct parts *parts;
	struct processes *processes;
	uint64_t reset_ns; /* when counting began, or was last reset */
	struct mark mark;
	uint64_t marked_ns;
	bool has_rates;
	uint64_t forks_ignored;
	uint64_t own_cpu_ns;
	int64_t machine_tasks;
};

struct counts *counts_new(const struct parts *parts, struct processes *processes)
{
	struct counts *counts = xcalloc(1, sizeof(*counts));

	counts->parts = parts;
	counts->processes = processes;
	counts->reset_ns = counts->marked_ns = parts->table->started_ns;
	return counts;
}

void counts_free(struct counts *counts)
{
	free(counts);
}

static struct counts_of *state_of(struct tracked *tracked)
{
	if (!tracked->counts)
		tracked->counts = xcalloc(1, sizeof(*tracked->counts));
	return tracked->counts;
}

/* The kernel keeps only the maximum of all time, so a lower one is known just by its bucket. */
static void take_growth(struct histogram *growth, struct histogram *total,
			const struct abi_histogram *now, const struct abi_histogram *before)
{
	*growth = (struct histogram){ .sum_ns = now->sum_ns - before->sum_ns };
	for (unsigned int i = 0; i < ABI_BUCKETS; i++) {
		uint32_t more = now->buckets[i] - before->buckets[i];

		if (!more)
			continue;
		growth->buckets[i] = more;
		growth->count += more;
		growth->max_ns = histogram_bucket_middle(i);
		total->buckets[i] += more;
	}
	if (growth->count && abi_bucket(now->max_ns) == abi_bucket(growth->max_ns))
		growth->max_ns = now->max_ns;
	total->count += growth->count;
	total->sum_ns += growth->sum_ns;
	total->max_ns = MAX(total->max_ns, growth->max_ns);
}

static void advance(struct table *table, struct process *process, const struct window_sums *more)
{
	struct durations *durations = shared_edit(process->durations);
	struct window_sums sums = { &process->recent, &durations->latency, &durations->lifetime };

	tally_add(&process->total, more->tally);
	tally_add(&table->total, more->tally);
	window_advance(&process->window, &sums, more, table->time_ns, table_window_start(table));
}

static void take_activity(void *context, const struct abi_process_key *key,
			  const struct abi_activity *now)
{
	struct counts *counts = context;
	struct tracked *tracked = processes_get(counts->processes, key);
	struct process *process = &tracked->process;
	struct counts_of *own = state_of(tracked);

	processes_take_activity(counts->processes, tracked, now,
				!own->counted || own->counted->tally.spawned != now->tally.spawned);
	if (!own->counted)
		own->counted = xcalloc(1, sizeof(*own->counted));
	if (tracked->out_of_scope ||
	    !memcmp(now, own->counted, offsetof(struct abi_activity, facts)))
		return;

	struct durations *durations = shared_edit(process->durations);
	struct tally more, before;
	struct histogram latency, lifetime;

	memcpy(&more, &now->tally, sizeof(more));
	memcpy(&before, &own->counted->tally, sizeof(before));
	tally_subtract(&more, &before);
	take_growth(&latency, &durations->total_latency, &now->latency, &own->counted->latency);
	take_growth(&lifetime, &durations->total_lifetime, &now->lifetime, &own->counted->lifetime);
	advance(counts->parts->table, process, &(struct window_sums){ &more, &latency, &lifetime });
	if (more.failed)
		process->failure = (struct failure){ .error = (int)now->failure_error,
						     .time_ns = now->failure_ns,
						     .stack_size = -1,
						     .usage = facts_usage(&now->failure_facts),
						     .machine_tasks = counts->machine_tasks };
	*own->counted = *now;
	own->moved = true;
}

static void slide_window(struct counts *counts, struct tracked *tracked)
{
	struct table *table = counts->parts->table;
	struct process *process = &tracked->process;
	struct tally none = { 0 };

	process->forked = tracked->forked - state_of(tracked)->forks_ignored;
	process->recent_ns = table->time_ns - MAX(MAX(counts->reset_ns, table_window_start(table)),
						  MIN(process->start_ns, table->time_ns));
	if (process->durations)
		advance(table, process, &(struct window_sums){ .tally = &none });
}

void counts_read(struct counts *counts, int64_t machine_tasks)
{
	struct probe *probe = counts->parts->probe;
	struct table *table = counts->parts->table;

	counts->machine_tasks = machine_tasks;
	probe->ops->each_activity(probe, take_activity, counts);
	if (probe->exact) {
		struct probe_totals totals = probe->ops->totals(probe);

		table->lost = totals.lost;
		table->forked = totals.forked - counts->forks_ignored;
	}
	vec_each(row, &table->processes)
		if ((*row)->alive)
			slide_window(counts, (struct tracked *)*row);
}

void counts_describe_failures(const struct table *table)
{
	vec_each(row, &table->processes) {
		const struct tracked *tracked = (struct tracked *)*row;
		const struct abi_activity *counted =
			tracked->counts ? tracked->counts->counted : NULL;
		const struct site *site =
			(*row)->failure.error && counted
				? sites_first_of_route(tracked, counted->failure_route)
				: NULL;

		if (site)
			(*row)->failure.stack_size = site->stack_size;
	}
}

bool counts_take_moved(struct tracked *tracked)
{
	bool moved = tracked->counts && tracked->counts->moved;

	if (moved)
		tracked->counts->moved = false;
	return moved;
}

static void measure_cpu(struct probe *probe, struct tracked *tracked, uint64_t now_ns)
{
	struct counts_of *own = state_of(tracked);
	uint64_t used = tracked->listed_cpu_ns ?: probe->ops->cpu_time(probe, tracked->process.pid);

	tracked->listed_cpu_ns = 0;
	if (used && own->cpu_read_ns && used >= own->cpu_ns && now_ns > own->cpu_read_ns)
		tracked->process.cpu_percent =
			100.0 * (double)(used - own->cpu_ns) / (double)(now_ns - own->cpu_read_ns);
	if (used != own->cpu_ns)
		tracked->ran_ns = now_ns;
	own->cpu_ns = used;
	own->cpu_read_ns = now_ns;
}

static void measure_cost(struct counts *counts, const struct tally *more, double seconds)
{
	struct table *table = counts->parts->table;
	uint64_t used = clock_read(CLOCK_PROCESS_CPUTIME_ID);
	double probes_ns = (double)more->spawned * COUNTING_COST_NS +
			   (double)(more->timed + more->failed) * PROBING_COST_NS;

	if (table->refreshes) {
		table->self_percent = (double)(used - counts->own_cpu_ns) / seconds / 1e7;
		table->probe_percent =
			counts->parts->probe->with_bpf ? probes_ns / seconds / 1e7 : -1;
	}
	counts->own_cpu_ns = used;
}

static struct tally since(const struct tally *now, struct tally *mark, bool regular)
{
	struct tally more = *now;

	tally_subtract(&more, mark);
	if (regular)
		*mark = *now;
	return more;
}

static double fork_rate(const struct counts *counts, uint64_t forked, struct mark *mark,
			bool regular)
{
	uint64_t more = forked - mark->forked;

	if (regular)
		mark->forked = forked;
	return counts->parts->probe->exact
		       ? (double)more * 1e9 / (double)counts->parts->table->interval_ns
		       : -1;
}

static void set_rates_of(struct counts *counts, struct tracked *tracked, bool regular)
{
	const struct table *table = counts->parts->table;
	struct process *process = &tracked->process;
	struct mark *mark = &state_of(tracked)->mark;
	struct tally more = since(&process->total, &mark->tally, regular);
	double seconds = (double)table->interval_ns / 1e9;

	process->spawn_rate = (double)more.spawned / seconds;
	process->exit_rate = (double)more.exited / seconds;
	process->fail_rate = (double)more.failed / seconds;
	process->fork_rate = fork_rate(counts, process->forked, mark, regular);
	vec_each(site, &process->sites)
		(*site)->rate =
			(double)since(&(*site)->windowed, &(*site)->marked, regular).spawned /
			seconds;
	if (!regular)
		return;
	if (table->refreshes)
		trend_push(&process->trend, process->spawn_rate);
	if (process->alive)
		measure_cpu(counts->parts->probe, tracked, table->time_ns);
}

void counts_set_rates(struct counts *counts, bool regular)
{
	struct table *table = counts->parts->table;
	struct tally more = since(&table->total, &counts->mark.tally, regular);

	/* So soon after a regular refresh, its rates say more than those of the moment since. */
	if (!regular && counts->has_rates && !table->ended &&
	    2 * (table->time_ns - counts->marked_ns) < counts->parts->options->refresh_ns)
		return;
	table->interval_ns = MAX(table->time_ns - counts->marked_ns, 1);

	double seconds = (double)table->interval_ns / 1e9;

	table->spawn_rate = (double)more.spawned / seconds;
	table->exit_rate = (double)more.exited / seconds;
	table->fail_rate = (double)more.failed / seconds;
	table->fork_rate = fork_rate(counts, table->forked, &counts->mark, regular);
	vec_each(process, &table->processes)
		set_rates_of(counts, (struct tracked *)*process, regular);
	if (!regular)
		return;
	if (table->refreshes)
		trend_push(&table->trend, table->spawn_rate);
	measure_cost(counts, &more, seconds);
	counts->marked_ns = table->time_ns;
	counts->has_rates = table->refreshes;
}

void counts_reset(struct counts *counts)
{
	struct table *table = counts->parts->table;
	struct tracked *tracked;

	hash_each(tracked, processes_all(counts->processes)) {
		process_clear_counts(&tracked->process);
		state_of(tracked)->mark = (struct mark){ 0 };
		tracked->counts->forks_ignored = tracked->forked;
		tracked->process.forked = 0;
	}
	counts->forks_ignored += table->forked;
	table->forked = 0;
	table->total = (struct tally){ 0 };
	counts->mark = (struct mark){ 0 };
	counts->reset_ns = counts->marked_ns = table->time_ns;
	trend_clear(&table->trend);
}

void counts_end(struct tracked *tracked)
{
	free(state_of(tracked)->counted);
	tracked->counts->counted = NULL;
}

void counts_forget(struct tracked *tracked)
{
	counts_end(tracked);
	free(tracked->counts);
	tracked->counts = NULL;
}
