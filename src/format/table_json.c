#include "format/json_writer.h"
#include "format/table.h"
#include "model/settings.h"
#include "util/clock.h"

static const char *const sight_names[] = {
	[SIGHT_PROC] = "proc",
	[SIGHT_COUNTS] = "counts",
	[SIGHT_LATENCY] = "latency",
};

static void put_tallied(struct json_writer *json, const char *key, uint64_t count, bool known)
{
	json_put_count(json, key, known ? (int64_t)count : -1);
}

static void put_histogram(struct json_writer *json, const char *key,
			  const struct histogram *histogram)
{
	uint64_t count = histogram ? histogram->count : 0;

	json_open(json, key, '{');
	put_tallied(json, "count", count, true);
	json_put_microseconds(json, "p50", histogram_percentile(histogram, 0.5));
	json_put_microseconds(json, "p90", histogram_percentile(histogram, 0.9));
	json_put_microseconds(json, "p99", histogram_percentile(histogram, 0.99));
	json_put_microseconds(json, "max", count ? (int64_t)histogram->max_ns : -1);
	json_close(json, '}');
}

static void put_slow(struct json_writer *json, const struct tally *tally)
{
	if (!tally->slow)
		return;
	json_open(json, "slow", '{');
	put_tallied(json, "count", tally->slow, true);
	json_put_microseconds(json, "cpu_us", (int64_t)tally->slow_cpu_ns);
	json_put_microseconds(json, "memory_us", (int64_t)tally->slow_memory_ns);
	json_put_microseconds(json, "lock_us", (int64_t)tally->slow_lock_ns);
	json_close(json, '}');
}

static void put_limit(struct json_writer *json, const struct limit *limit)
{
	if (!limit->kind) {
		json_put_string(json, "limit", NULL);
		return;
	}
	json_open(json, "limit", '{');
	json_put_string(json, "kind", limit_name(limit->kind));
	json_put_count(json, "used", limit->used);
	json_put_count(json, "max", limit->max);
	if (limit->owner)
		json_put_string(json, "owner", limit->owner);
	if (limit->time_left_ns >= 0)
		json_put_real(json, "time_left_s", (double)limit->time_left_ns / NS_PER_S, 1);
	json_close(json, '}');
}

static void put_calls(struct json_writer *json, const struct stack *stack)
{
	const struct frame **calls = NULL;
	size_t count = stack ? origin_calls(stack, &calls) : 0;

	json_open(json, "stack", '[');
	for (size_t i = 0; i < count; i++)
		json_put_string(json, NULL, calls[i]->name);
	json_close(json, ']');
	free(calls);
}

static void put_site(struct json_writer *json, const struct site *site, bool knows_failures)
{
	struct origin origin = origin_of(site->start, site->stack);

	json_open(json, NULL, '{');
	json_put_origin(json, &origin);
	json_put_string(json, "thread_name", site->thread_name);
	put_tallied(json, "spawned", site->total.spawned, true);
	if (site->estimated)
		json_put_bool(json, "estimated", true);
	put_tallied(json, "alive", site->alive, true);
	put_tallied(json, "failed", site->total.failed, knows_failures);
	json_put_string(json, "error", finding_error_name(site->error));
	put_tallied(json, "short_lived", site->total.short_lived, true);
	json_put_real(json, "spawn_rate", site->rate, 1);
	json_put_count(json, "stack_size", site->stack_size);
	put_histogram(json, "latency_us", site->latency);
	put_histogram(json, "lifetime_us", site->lifetime);
	put_slow(json, &site->total);
	put_calls(json, site->stack);
	json_close(json, '}');
}

static void put_findings(struct json_writer *json, const finding_vec *findings, uint64_t now_ns)
{
	json_open(json, "findings", '[');
	vec_each(finding, findings) {
		struct finding_words words = finding_describe_in_english(finding);

		json_open(json, NULL, '{');
		json_put_string(json, "id", finding_name(finding->id));
		json_put_string(json, "text", words.text);
		json_put_string(json, "evidence", words.evidence);
		json_put_string(json, "remedy", words.remedy);
		json_put_age(json, "since_s", finding->since_ns, now_ns);
		json_put_ids(json, "tids", finding->tids.at, finding->tids.count);
		json_put_ids(json, "pids", finding->pids.at, finding->pids.count);
		json_close(json, '}');
		finding_words_free(&words);
	}
	json_close(json, ']');
}

static void put_forks(struct json_writer *json, uint64_t forked, double rate,
		      const struct table *table)
{
	put_tallied(json, "forked", forked, rate >= 0);
	json_put_real(json, "fork_rate", table->refreshes ? rate : -1, 1);
}

static void put_activity(struct json_writer *json, const struct process *process, uint64_t now_ns)
{
	if (process->thread_list) {
		json_open(json, "activity", '{');
		for (enum activity activity = ACTIVITY_CPU; activity < ACTIVITY_COUNT; activity++)
			json_put_count(json, activity_name(activity),
				       process->activities[activity]);
		if (process->activities[ACTIVITY_UNKNOWN])
			json_put_count(json, "unknown", process->activities[ACTIVITY_UNKNOWN]);
		json_close(json, '}');
	} else {
		json_put_string(json, "activity", NULL);
	}
	json_put_count(json, "stuck", process->stuck.count);
	json_put_age(json, "stuck_s", process->stuck.since_ns, now_ns);
	json_put_string(json, "unreadable", process_unreadable_name(process->unreadable));
}

static void put_process(struct json_writer *json, const struct process *process,
			const struct table *table)
{
	const struct durations *durations = process->durations;
	bool knows_failures = column_knows_failures(process, table);

	json_put_count(json, "pid", process->pid);
	json_put_string(json, "comm", process->comm);
	json_put_bool(json, "alive", process->alive);
	json_put_count(json, "threads", process->threads);
	put_tallied(json, "spawned", process->total.spawned, true);
	put_tallied(json, "exited", process->total.exited, true);
	put_tallied(json, "failed", process->total.failed, knows_failures);
	put_tallied(json, "short_lived", process->total.short_lived, table->sight != SIGHT_PROC);
	json_put_real(json, "spawn_rate", table->refreshes ? process->spawn_rate : -1, 1);
	json_put_real(json, "exit_rate", table->refreshes ? process->exit_rate : -1, 1);
	put_histogram(json, "latency_us", durations ? &durations->latency : NULL);
	put_histogram(json, "lifetime_us", durations ? &durations->lifetime : NULL);
	put_slow(json, &process->recent);
	put_limit(json, &process->limit);
	json_put_real(json, "cpu_percent", process->cpu_percent, 1);
	json_put_count(json, "rss", process->rss);
	json_put_string(json, "user", process->user);
	json_put_string(json, "unit", process->unit);
	json_put_string(json, "runtime", process->runtime);
	put_forks(json, process->forked, process->fork_rate, table);
	put_activity(json, process, table->time_ns);
	json_open(json, "sites", '[');
	vec_each(site, &process->sites)
		put_site(json, *site, knows_failures);
	json_close(json, ']');
	put_findings(json, &process->findings, table->time_ns);
}

void table_write_json_with(FILE *out, const struct column_view *view, table_json_fn *more)
{
	const struct table *table = view->table;
	struct json_writer json = { .out = out };
	process_vec rows = { 0 };

	column_sort(table, view->settings->sort, false, &rows);
	json_open(&json, NULL, '{');
	json_put_time(&json, "time", table->wall_ns, false);
	json_put_string(&json, "host", table->host);
	json_put_real(&json, "interval_s", (double)table->interval_ns / NS_PER_S, 3);
	put_tallied(&json, "lost", table->lost, true);
	json_put_string(&json, "sight", sight_names[table->sight]);
	json_put_bool(&json, "bpf", !table->without_bpf);
	json_put_count(&json, "tasks", table->tasks);
	json_put_count(&json, "tasks_max", table->tasks_max);
	json_put_real(&json, "self_percent", table->self_percent, 2);
	json_put_real(&json, "probe_percent", table->probe_percent, 2);
	json_put_real(&json, "load", table->load, 2);
	put_forks(&json, table->forked, table->fork_rate, table);
	if (table->gap_ns)
		json_put_real(&json, "gap_s", (double)table->gap_ns / NS_PER_S, 1);
	json_open(&json, "processes", '[');
	vec_each(row, &rows) {
		json_open(&json, NULL, '{');
		put_process(&json, *row, table);
		if (more)
			more(&json, *row, view);
		json_close(&json, '}');
	}
	json_close(&json, ']');
	json_close(&json, '}');
	fputc('\n', out);
	vec_free(&rows);
}

void table_write_json(FILE *out, const struct column_view *view)
{
	table_write_json_with(out, view, NULL);
}
