#include "monitor/counts.h"

#include <string.h>

#include "model/window.h"
#include "monitor/roster.h"
#include "monitor/sites.h"
#include "proc/limits.h"
#include "util/clock.h"

/* What a creation costs its target, as the benchmarks measure it. */
#define COUNTING_COST_NS 2400.0
#define PROBING_COST_NS 2300.0

_Static_assert(sizeof(struct tally) == sizeof(struct abi_tally), "one is copied onto the other");

uint64_t counts_window_start(const struct monitor *monitor)
{
	const struct table *table = &monitor->table;

	if (!table->window_ns)
		return 0;
	return table->time_ns > table->window_ns ? table->time_ns - table->window_ns : 1;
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

static void advance(struct monitor *monitor, struct process *process,
		    const struct window_sums *more)
{
	struct durations *durations = process->durations;
	struct window_sums sums = { &process->recent, &durations->latency, &durations->lifetime };

	tally_add(&process->total, more->tally);
	tally_add(&monitor->table.total, more->tally);
	window_advance(&durations->window, &sums, more, monitor->table.time_ns,
		       counts_window_start(monitor));
}

static void note_failure(struct tracked *tracked, const struct abi_activity *now)
{
	const struct site *site = sites_first_of_route(tracked, now->failure_route);

	tracked->process.failure = (struct failure){
		.error = (int)now->failure_error,
		.time_ns = now->failure_ns,
		.stack_size = site ? site->stack_size : -1,
		.usage = roster_usage(&now->failure_facts),
		.machine_tasks = limits_read_machine().tasks,
	};
}

static void take_activity(void *context, const struct abi_process_key *key,
			  const struct abi_activity *now)
{
	struct monitor *monitor = context;
	struct tracked *tracked = roster_get(monitor, key);
	struct process *process = &tracked->process;

	tracked->exit_seen |= now->ended_ns != 0;
	/* No census has met it, or none since it was last busy. */
	if (!tracked->listed ||
	    (tracked->misses && now->facts.tasks && now->ended_ns &&
	     (!tracked->counted || tracked->counted->tally.spawned != now->tally.spawned)))
		roster_list(monitor, tracked,
			    now->failure_ns && !now->facts.tasks ? &now->failure_facts
								 : &now->facts);
	if (!tracked->counted)
		tracked->counted = xcalloc(1, sizeof(*tracked->counted));
	if (!memcmp(now, tracked->counted, offsetof(struct abi_activity, facts)))
		return;
	if (!process->durations)
		process->durations = xcalloc(1, sizeof(*process->durations));

	struct tally more, before;
	struct histogram latency, lifetime;

	memcpy(&more, &now->tally, sizeof(more));
	memcpy(&before, &tracked->counted->tally, sizeof(before));
	tally_subtract(&more, &before);
	take_growth(&latency, &process->durations->total_latency, &now->latency,
		    &tracked->counted->latency);
	take_growth(&lifetime, &process->durations->total_lifetime, &now->lifetime,
		    &tracked->counted->lifetime);
	advance(monitor, process, &(struct window_sums){ &more, &latency, &lifetime });
	if (more.failed)
		note_failure(tracked, now);
	*tracked->counted = *now;
	tracked->active = true;
}

static void slide_windows(struct monitor *monitor)
{
	struct table *table = &monitor->table;
	struct tally none = { 0 };

	vec_each(row, &table->processes) {
		struct process *process = *row;

		if (!process->alive)
			continue;
		process->recent_ns = table->time_ns -
				     MAX(MAX(monitor->counting_ns, counts_window_start(monitor)),
					 MIN(process->start_ns, table->time_ns));
		if (process->durations)
			advance(monitor, process, &(struct window_sums){ .tally = &none });
	}
}

void counts_read(struct monitor *monitor)
{
	spawns_each_activity(monitor->spawns, take_activity, monitor);
	monitor->table.lost = spawns_lost(monitor->spawns);
	slide_windows(monitor);
}

void counts_infer(struct monitor *monitor)
{
	vec_each(row, &monitor->table.processes) {
		struct tracked *tracked = (struct tracked *)*row;
		struct process *process = *row;
		bool is_new = process->start_ns > monitor->counting_ns;
		int64_t before = tracked->threads_before ? tracked->threads_before
				 : is_new		 ? 1
							 : process->threads;
		struct tally more = {
			.spawned = MAX(process->threads - before, 0),
			.exited = MAX(before - process->threads, 0),
		};

		tracked->threads_before = process->threads;
		if (!process->threads || tally_is_empty(&more))
			continue;
		if (!process->durations)
			process->durations = xcalloc(1, sizeof(*process->durations));
		advance(monitor, process, &(struct window_sums){ .tally = &more });
	}
	slide_windows(monitor);
}

static void measure_cpu(struct tracked *tracked, uint64_t now)
{
	/*
	 * As clock_getcpuclockid() makes it, without the system call by which that checks the PID.
	 */
	uint64_t used = clock_read((clockid_t)(~(unsigned int)tracked->process.pid << 3 | 2));

	if (used && tracked->cpu_time_ns && used >= tracked->cpu_ns && now > tracked->cpu_time_ns)
		tracked->process.cpu_percent = 100.0 * (double)(used - tracked->cpu_ns) /
					       (double)(now - tracked->cpu_time_ns);
	tracked->cpu_ns = used;
	tracked->cpu_time_ns = now;
}

static void measure_cost(struct monitor *monitor, const struct tally *more, double seconds)
{
	struct table *table = &monitor->table;
	uint64_t used = clock_read(CLOCK_PROCESS_CPUTIME_ID);
	double probes_ns = (double)more->spawned * COUNTING_COST_NS +
			   (double)(more->timed + more->failed) * PROBING_COST_NS;

	if (table->refreshes) {
		table->self_percent = (double)(used - monitor->own_cpu_ns) / seconds / 1e7;
		table->probe_percent = monitor->spawns ? probes_ns / seconds / 1e7 : -1;
	}
	monitor->own_cpu_ns = used;
}

static struct tally since(const struct tally *now, struct tally *mark, bool regular)
{
	struct tally more = *now;

	tally_subtract(&more, mark);
	if (regular)
		*mark = *now;
	return more;
}

static void process_rates(struct tracked *tracked, const struct table *table, double seconds,
			  bool regular)
{
	struct process *process = &tracked->process;
	struct tally more = since(&process->total, &tracked->marked, regular);

	process->spawn_rate = (double)more.spawned / seconds;
	process->exit_rate = (double)more.exited / seconds;
	process->fail_rate = (double)more.failed / seconds;
	vec_each(site, &process->sites)
		(*site)->rate =
			(double)since(&(*site)->windowed, &(*site)->marked, regular).spawned /
			seconds;
	if (!regular)
		return;
	if (table->refreshes)
		trend_push(&process->trend, process->spawn_rate);
	if (process->alive)
		measure_cpu(tracked, table->time_ns);
}

void counts_rates(struct monitor *monitor, bool regular)
{
	struct table *table = &monitor->table;
	struct tally more = since(&table->total, &monitor->marked, regular);

	/* So soon after a regular refresh, its rates say more than those of the moment since. */
	if (!regular && monitor->has_rates && !table->ended &&
	    2 * (table->time_ns - monitor->marked_ns) < monitor->options.refresh_ns)
		return;
	table->interval_ns = MAX(table->time_ns - monitor->marked_ns, 1);

	double seconds = (double)table->interval_ns / 1e9;

	table->spawn_rate = (double)more.spawned / seconds;
	table->exit_rate = (double)more.exited / seconds;
	table->fail_rate = (double)more.failed / seconds;
	vec_each(process, &table->processes)
		process_rates((struct tracked *)*process, table, seconds, regular);
	if (!regular)
		return;
	if (table->refreshes)
		trend_push(&table->trend, table->spawn_rate);
	measure_cost(monitor, &more, seconds);
	monitor->marked_ns = table->time_ns;
	monitor->has_rates = table->refreshes;
}
