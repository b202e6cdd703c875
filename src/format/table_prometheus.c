#include <inttypes.h>
#include <string.h>

#include "format/table.h"
#include "util/clock.h"
#include "util/text.h"

enum {
	MOST_PROCESSES = 50,
};

struct series {
	const struct process *process;
	char labels[96];
};

struct exposition {
	FILE *out;
	const struct table *table;
	struct series series[MOST_PROCESSES];
	size_t count, omitted;
};

static void name_series(struct series *series)
{
	char comm[sizeof(series->process->comm)];
	char *out = series->labels;

	text_copy(comm, sizeof(comm), series->process->comm);
	text_make_printable(comm);
	out += sprintf(out, "pid=\"%d\",comm=\"", series->process->pid);
	for (const char *c = comm; *c; *out++ = *c++)
		if (*c == '"' || *c == '\\')
			*out++ = '\\';
	memcpy(out, "\"", 2);
}

/* The order is that of the table's ties: findings, recent spawns, threads. */
static void choose_series(struct exposition *page)
{
	process_vec rows = { 0 };

	column_sort(page->table, COLUMN_TREND, false, &rows);
	vec_each(row, &rows) {
		const struct process *process = *row;

		if (process->threads <= 1 && !process->durations && !process->findings.count &&
		    !process->forked)
			continue;
		if (page->count == MOST_PROCESSES) {
			page->omitted++;
		} else if (table_find_pid(page->table, process->pid) == process) {
			/* Not an ended one whose PID was reused: labels must be unique. */
			page->series[page->count].process = process;
			name_series(&page->series[page->count++]);
		}
	}
	vec_free(&rows);
}

static void declare(FILE *out, const char *name, const char *type, const char *help)
{
	fprintf(out, "# HELP threadtop_%s %s\n# TYPE threadtop_%s %s\n", name, help, name, type);
}

static const char *type_of(const char *name)
{
	return text_ends_with(name, "_total") ? "counter" : "gauge";
}

/* An unknown value, which is negative, has no series. */
static void write_single(FILE *out, const char *name, double value, const char *help)
{
	if (value < 0)
		return;
	declare(out, name, type_of(name), help);
	fprintf(out, "threadtop_%s %.15g\n", name, value);
}

static void write_totals(const struct exposition *page)
{
	const struct table *table = page->table;
	FILE *out = page->out;

	write_single(out, "spawned_total", (double)table->total.spawned,
		     "Threads created in scope.");
	write_single(out, "exited_total", (double)table->total.exited, "Threads ended in scope.");
	write_single(out, "failed_total",
		     table->sight == SIGHT_LATENCY ? (double)table->total.failed : -1,
		     "Creations that failed in scope.");
	write_single(out, "short_lived_total",
		     table->sight != SIGHT_PROC ? (double)table->total.short_lived : -1,
		     "Threads in scope that ended within a second.");
	write_single(out, "forked_total", table->fork_rate < 0 ? -1 : (double)table->forked,
		     "Processes created in scope.");
	write_single(out, "fork_rate", table->refreshes ? table->fork_rate : -1,
		     "Processes created in scope each second, over the last refresh.");
	write_single(out, "lost_total", (double)table->lost,
		     "Creations and exits that could not be counted.");
	write_single(out, "exact", table->sight != SIGHT_PROC,
		     "1 if counts are exact, 0 if they are net changes read from /proc.");
	write_single(out, "tasks", (double)table->tasks, "Tasks on the machine.");
	write_single(out, "tasks_max", (double)table->tasks_max, "The most tasks that it allows.");
	write_single(out, "processes_omitted", (double)page->omitted,
		     "Processes left out to bound the number of series.");
	write_single(out, "refresh_timestamp_seconds", (double)table->wall_ns / NS_PER_S,
		     "When these figures were taken.");
}

typedef double figure_fn(const struct process *process, const struct table *table);

static void write_figure(const struct exposition *page, const char *name, figure_fn *figure,
			 const char *help)
{
	declare(page->out, name, type_of(name), help);
	for (size_t i = 0; i < page->count; i++) {
		double value = figure(page->series[i].process, page->table);

		if (value >= 0)
			fprintf(page->out, "threadtop_%s{%s} %.15g\n", name, page->series[i].labels,
				value);
	}
}

static void write_column(const struct exposition *page, const char *name, enum column_id id,
			 const char *help)
{
	write_figure(page, name, column_get(id)->number, help);
}

static double forked_of(const struct process *process, UNUSED const struct table *table)
{
	return process->fork_rate < 0 ? -1 : (double)process->forked;
}

static double fork_rate_of(const struct process *process, const struct table *table)
{
	return table->refreshes ? process->fork_rate : -1;
}

static double stuck_of(const struct process *process, UNUSED const struct table *table)
{
	return (double)process->stuck.count;
}

static void write_activities(const struct exposition *page)
{
	const struct series *end = page->series + page->count;

	declare(page->out, "process_activity", "gauge", "Threads in each activity.");
	for (const struct series *series = page->series; series < end; series++) {
		const int64_t *counts = series->process->activities;

		for (int i = 0; series->process->thread_list && i < ACTIVITY_COUNT; i++)
			if (i != ACTIVITY_UNKNOWN || counts[i])
				fprintf(page->out,
					"threadtop_process_activity{%s,activity=\"%s\"} %" PRId64
					"\n",
					series->labels, activity_name(i) ?: "unknown", counts[i]);
	}
	declare(page->out, "process_unreadable", "gauge",
		"1 where the memory and files of a process are not being read.");
	for (const struct series *series = page->series; series < end; series++)
		if (series->process->unreadable)
			fprintf(page->out, "threadtop_process_unreadable{%s,reason=\"%s\"} 1\n",
				series->labels,
				process_unreadable_name(series->process->unreadable));
}

static void write_troubles(const struct exposition *page)
{
	const struct series *end = page->series + page->count;

	declare(page->out, "process_limit_ratio", "gauge",
		"The share of the nearest limit in use.");
	for (const struct series *series = page->series; series < end; series++) {
		const struct limit *limit = &series->process->limit;

		if (limit->kind)
			fprintf(page->out, "threadtop_process_limit_ratio{%s,kind=\"%s\"} %.6g\n",
				series->labels, limit_name(limit->kind),
				limit->max ? (double)limit->used / (double)limit->max : 1);
	}
	declare(page->out, "process_finding", "gauge", "1 for each finding that holds.");
	for (const struct series *series = page->series; series < end; series++)
		vec_each(finding, &series->process->findings)
			fprintf(page->out, "threadtop_process_finding{%s,id=\"%s\"} 1\n",
				series->labels, finding_name(finding->id));
}

/* The bounds are powers of two in nanoseconds: edges of our own buckets, so counts are exact. */
struct histogram_metric {
	const char *name, *help;
	size_t offset; /* in struct durations */
	int first_power, last_power, step;
};

static const struct histogram_metric histogram_metrics[] = {
	{ "process_create_duration_seconds", "The time that pthread_create took.",
	  offsetof(struct durations, total_latency), 14, 30, 2 },
	{ "process_lifetime_seconds", "How long the threads that ended had lived.",
	  offsetof(struct durations, total_lifetime), 18, 42, 3 },
};

static void write_histogram(FILE *out, const struct histogram_metric *metric, const char *labels,
			    const struct histogram *histogram)
{
	unsigned int bucket = 0;
	uint64_t below = 0;

	for (int power = metric->first_power; power <= metric->last_power; power += metric->step) {
		uint64_t bound_ns = UINT64_C(1) << power;

		for (; histogram_bucket_start(bucket) < bound_ns; bucket++)
			below += histogram->buckets[bucket];
		fprintf(out, "threadtop_%s_bucket{%s,le=\"%.15g\"} %" PRIu64 "\n", metric->name,
			labels, (double)bound_ns / NS_PER_S, below);
	}
	for (; bucket < ABI_BUCKETS; bucket++)
		below += histogram->buckets[bucket];
	fprintf(out, "threadtop_%s_bucket{%s,le=\"+Inf\"} %" PRIu64 "\n", metric->name, labels,
		below);
	fprintf(out, "threadtop_%s_sum{%s} %.9f\n", metric->name, labels,
		(double)histogram->sum_ns / NS_PER_S);
	fprintf(out, "threadtop_%s_count{%s} %" PRIu64 "\n", metric->name, labels, below);
}

static void write_histograms(const struct exposition *page, const struct histogram_metric *metric)
{
	declare(page->out, metric->name, "histogram", metric->help);
	for (size_t i = 0; i < page->count; i++) {
		const char *durations = (const char *)page->series[i].process->durations;
		const struct histogram *histogram =
			durations ? (const void *)(durations + metric->offset) : NULL;

		if (histogram && histogram->count)
			write_histogram(page->out, metric, page->series[i].labels, histogram);
	}
}

void table_write_prometheus(FILE *out, const struct table *table)
{
	struct exposition page = { .out = out, .table = table };

	choose_series(&page);
	write_totals(&page);
	write_column(&page, "process_threads", COLUMN_THREADS, "Live threads.");
	write_column(&page, "process_spawned_total", COLUMN_SPAWNED, "Threads created.");
	write_column(&page, "process_exited_total", COLUMN_EXITED, "Threads ended.");
	write_column(&page, "process_failed_total", COLUMN_FAIL, "Creations that failed.");
	write_figure(&page, "process_forked_total", forked_of, "Processes created.");
	write_figure(&page, "process_fork_rate", fork_rate_of,
		     "Processes created each second, over the last refresh.");
	write_figure(&page, "process_stuck", stuck_of,
		     "Threads that are neither idle nor running, and have not moved for a second.");
	write_activities(&page);
	write_troubles(&page);
	for (size_t i = 0; i < ARRAY_SIZE(histogram_metrics); i++)
		write_histograms(&page, &histogram_metrics[i]);
}
