#include "model/column.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "model/settings.h"
#include "util/clock.h"
#include "util/i18n.h"
#include "util/text.h"

/* Every figure is negative where it is unknown. */
enum {
	UNKNOWN = -1,
};

enum {
	STUCK_COUNT_WIDTH = 3,
};

static double get_pid(const struct process *process, UNUSED const struct table *table)
{
	return process->pid;
}

static double get_threads(const struct process *process, UNUSED const struct table *table)
{
	return process->threads;
}

static double get_rate(const struct process *process, const struct table *table)
{
	return table->refreshes ? process->spawn_rate : UNKNOWN;
}

static double get_exit_rate(const struct process *process, const struct table *table)
{
	return table->refreshes ? process->exit_rate : UNKNOWN;
}

static double latency_at(const struct process *process, double fraction)
{
	return process->durations ? histogram_percentile(&process->durations->latency, fraction)
				  : UNKNOWN;
}

static double get_p50(const struct process *process, UNUSED const struct table *table)
{
	return latency_at(process, 0.5);
}

static double get_p90(const struct process *process, UNUSED const struct table *table)
{
	return latency_at(process, 0.9);
}

static double get_p99(const struct process *process, UNUSED const struct table *table)
{
	return latency_at(process, 0.99);
}

static double get_max(const struct process *process, UNUSED const struct table *table)
{
	const struct durations *durations = process->durations;

	return durations && durations->latency.count ? (double)durations->latency.max_ns : UNKNOWN;
}

static double get_life(const struct process *process, UNUSED const struct table *table)
{
	return process->durations ? histogram_percentile(&process->durations->lifetime, 0.5)
				  : UNKNOWN;
}

bool column_knows_failures(const struct process *process, const struct table *table)
{
	const struct tally *total = &process->total;

	return total->failed ||
	       (table->sight == SIGHT_LATENCY && (total->timed || !total->spawned));
}

static double get_failed(const struct process *process, const struct table *table)
{
	return column_knows_failures(process, table) ? (double)process->total.failed : UNKNOWN;
}

static double get_limit(const struct process *process, UNUSED const struct table *table)
{
	/* Whole percents, as shown, so that rows do not swap places over what cannot be seen. */
	return process->limit.kind ? limit_percent(&process->limit) : UNKNOWN;
}

static double get_cpu(const struct process *process, UNUSED const struct table *table)
{
	return process->cpu_percent;
}

static double get_stuck(const struct process *process, UNUSED const struct table *table)
{
	return process->alive ? (double)process->stuck.count : UNKNOWN;
}

static double get_fork_rate(const struct process *process, const struct table *table)
{
	return table->refreshes ? process->fork_rate : UNKNOWN;
}

static double get_rss(const struct process *process, UNUSED const struct table *table)
{
	return process->rss;
}

static double get_spawned(const struct process *process, UNUSED const struct table *table)
{
	return process->total.spawned;
}

static double get_exited(const struct process *process, UNUSED const struct table *table)
{
	return process->total.exited;
}

static const char *get_user(const struct process *process)
{
	return process->user;
}

static const char *get_comm(const struct process *process)
{
	return process->comm;
}

static const char *get_unit(const struct process *process)
{
	return process->unit;
}

static const char *get_runtime(const struct process *process)
{
	return process->runtime;
}

static const char *get_command_line(const struct process *process)
{
	return process->command_line;
}

/* "123456", or where that takes more than `width` columns "123k", "12M". */
static void spell_count(struct cell *cell, double count, int width)
{
	const char *unit = "kMGTPE";
	int length = snprintf(cell->text, sizeof(cell->text), "%.0f", count);

	for (; length > width && *unit; unit++) {
		count /= 1000;
		length = snprintf(cell->text, sizeof(cell->text), "%.0f%c", count, *unit);
	}
}

struct units_text column_age_text(uint64_t ns)
{
	static const struct {
		uint64_t seconds;
		char unit;
	} steps[] = { { 1, 's' }, { 60, 'm' }, { 3600, 'h' }, { 86400, 'd' } };
	uint64_t seconds = ns / NS_PER_S;
	struct units_text out;
	size_t i = 0;

	while (i + 1 < ARRAY_SIZE(steps) && seconds / steps[i].seconds >= 100)
		i++;
	snprintf(out.text, sizeof(out.text), "%" PRIu64 "%c", seconds / steps[i].seconds,
		 steps[i].unit);
	return out;
}

static void show_count(struct cell *cell, const struct cell_source *source)
{
	spell_count(cell, source->number, source->width);
}

static void show_rate(struct cell *cell, const struct cell_source *source)
{
	double rate = source->number;

	/* With a long refresh one thread is under 1 a second, and must not read as none. */
	if (rate > 0 && rate < 0.95)
		snprintf(cell->text, sizeof(cell->text), "%.1f", MAX(rate, 0.1));
	else
		show_count(cell, source);
}

static void show_failed(struct cell *cell, const struct cell_source *source)
{
	show_count(cell, source);
	if (source->number > 0)
		cell->tone = source->process->recent.failed ? TONE_BAD : TONE_WARNING;
}

/* "50 38s": how many, and the longest wait. */
static void show_stuck(struct cell *cell, const struct cell_source *source)
{
	uint64_t since_ns = source->process->stuck.since_ns, now = source->table->time_ns;

	spell_count(cell, source->number, STUCK_COUNT_WIDTH);
	if (source->number > 0 && since_ns) {
		size_t used = strlen(cell->text);

		snprintf(cell->text + used, sizeof(cell->text) - used, " %3s",
			 column_age_text(now - MIN(since_ns, now)).text);
	}
}

static void show_duration(struct cell *cell, const struct cell_source *source)
{
	text_copy(cell->text, sizeof(cell->text), units_duration((int64_t)source->number).text);
}

enum tone column_latency_tone(int64_t ns, const struct settings *settings)
{
	if (ns < 0)
		return TONE_PLAIN;
	if ((uint64_t)ns > settings->latency_red_ns)
		return TONE_BAD;
	return (uint64_t)ns >= settings->latency_yellow_ns ? TONE_WARNING : TONE_GOOD;
}

static void show_latency(struct cell *cell, const struct cell_source *source)
{
	show_duration(cell, source);
	cell->tone = column_latency_tone((int64_t)source->number, source->settings);
}

static void show_limit(struct cell *cell, const struct cell_source *source)
{
	double percent = MIN(source->number, 999);

	if (percent < 50) {
		snprintf(cell->text, sizeof(cell->text), "%.0f%%", percent);
		return;
	}
	snprintf(cell->text, sizeof(cell->text), "%.0f%% %s", percent,
		 limit_tag(source->process->limit.kind));
	cell->tone = percent >= LIMIT_NEAR_PERCENT ? TONE_BAD : TONE_WARNING;
}

static void show_percent(struct cell *cell, const struct cell_source *source)
{
	snprintf(cell->text, sizeof(cell->text), "%.*f", source->number < 999.95, source->number);
}

static void show_bytes(struct cell *cell, const struct cell_source *source)
{
	text_copy(cell->text, sizeof(cell->text), units_bytes((int64_t)source->number).text);
}

const char *column_bar(double value, double highest, bool ascii)
{
	static const char *const bars[][2] = { { "▁", "_" }, { "▂", "." }, { "▃", ":" },
					       { "▄", "-" }, { "▅", "=" }, { "▆", "+" },
					       { "▇", "*" }, { "█", "#" } };

	return bars[value > 0 ? MIN((int)ceilf((float)(7 * value / highest)), 7) : 0][ascii];
}

void column_trend_text(const struct trend *trend, int width, bool ascii, char *out)
{
	int first = TREND_LENGTH - MIN(width, TREND_LENGTH);
	float highest = 0;

	*out = '\0';
	for (int i = first; i < TREND_LENGTH; i++)
		highest = MAX(highest, trend->rate[i]);
	for (int i = first; i < TREND_LENGTH; i++)
		out = stpcpy(out,
			     trend->rate[i] < 0 ? " " : column_bar(trend->rate[i], highest, ascii));
}

static void show_trend(struct cell *cell, const struct cell_source *source)
{
	column_trend_text(&source->process->trend, source->width, source->settings->ascii,
			  cell->text);
	if (!source->process->recent.spawned)
		cell->tone = TONE_DIM;
}

static const char time_to_create[] = N_("time to create");
static const char totals[] = N_("in all");

/* clang-format off */
static const struct column columns[COLUMN_COUNT] = {
	[COLUMN_PID] = { "pid", N_("PID"), NULL,
		N_("process id, in threadtop's PID namespace"),
		.width = 7, .priority = 0, .ascending = true, .number = get_pid, .show = show_count },
	[COLUMN_USER] = { "user", N_("USER"), NULL,
		N_("the real user"),
		.width = 8, .priority = 13, .left = true, .ascending = true, .string = get_user },
	[COLUMN_COMMAND] = { "command", N_("COMMAND"), NULL,
		N_("the command's name"),
		.width = 11, .roomy = 15, .priority = 1, .left = true, .ascending = true,
		.string = get_comm },
	[COLUMN_THREADS] = { "threads", N_("THREADS"), NULL,
		N_("live threads"),
		.width = 8, .priority = 3, .number = get_threads, .show = show_count },
	[COLUMN_RATE] = { "rate", N_("SPAWN/s"), NULL,
		N_("threads created a second, over the last refresh"),
		.width = 8, .priority = 2, .number = get_rate, .show = show_rate },
	[COLUMN_TREND] = { "trend", N_("TREND"), NULL,
		N_("the spawn rate of the last refreshes, newest on the right"),
		.width = 7, .priority = 9, .left = true, .show = show_trend },
	[COLUMN_EXIT_RATE] = { "exits", N_("EXIT/s"), NULL,
		N_("threads ended a second, over the last refresh"),
		.width = 7, .priority = 15, .number = get_exit_rate, .show = show_rate },
	[COLUMN_P50] = { "p50", N_("P50"), time_to_create,
		N_("median time that pthread_create took, within the window"),
		.width = 5, .roomy = 6, .priority = 7, .number = get_p50, .show = show_latency },
	[COLUMN_P90] = { "p90", N_("P90"), time_to_create,
		/* xgettext:no-c-format */
		N_("90% of creations took no longer"),
		.width = 6, .priority = 17, .number = get_p90, .show = show_latency },
	[COLUMN_P99] = { "p99", N_("P99"), time_to_create,
		/* xgettext:no-c-format */
		N_("99% of creations took no longer"),
		.width = 5, .roomy = 6, .priority = 4, .number = get_p99, .show = show_latency },
	[COLUMN_MAX] = { "max", N_("MAX"), time_to_create,
		N_("the slowest creation within the window"),
		.width = 6, .priority = 16, .number = get_max, .show = show_latency },
	[COLUMN_LIFE] = { "life", N_("P50"), N_("lives"),
		N_("median lifetime of the threads that ended within the window"),
		.width = 5, .roomy = 6, .priority = 8, .number = get_life, .show = show_duration },
	[COLUMN_FAIL] = { "fail", N_("FAIL"), NULL,
		N_("creations that failed since watching began"),
		.width = 5, .priority = 5, .number = get_failed, .show = show_failed },
	[COLUMN_LIMIT] = { "limit", N_("LIMIT"), N_("nearest"),
		N_("use of the nearest limit: pid pids.max, usr RLIMIT_NPROC, thr threads-max, "
		   "ids pid_max, map max_map_count, mem RLIMIT_AS, run the runtime's own"),
		.width = 8, .priority = 6, .number = get_limit, .show = show_limit },
	[COLUMN_CPU] = { "cpu", N_("CPU%"), NULL,
		N_("share of one core, over the last refresh"),
		.width = 5, .priority = 10, .number = get_cpu, .show = show_percent },
	[COLUMN_STUCK] = { "stuck", N_("STUCK"), NULL,
		N_("threads that are neither idle nor running and have not moved for 1 s, and the "
		   "longest such wait"),
		.width = 7, .roomy = 8, .priority = -1, .number = get_stuck, .show = show_stuck },
	[COLUMN_FORK_RATE] = { "forks", N_("FORK/s"), NULL,
		N_("processes that it created a second, over the last refresh"),
		.width = 7, .priority = -1, .number = get_fork_rate, .show = show_rate },
	[COLUMN_RSS] = { "rss", N_("RSS"), NULL,
		N_("resident memory"),
		.width = 5, .priority = 11, .number = get_rss, .show = show_bytes },
	[COLUMN_SPAWNED] = { "spawned", N_("SPAWNED"), totals,
		N_("threads created since watching began"),
		.width = 8, .priority = 14, .number = get_spawned, .show = show_count },
	[COLUMN_EXITED] = { "exited", N_("EXITED"), totals,
		N_("threads ended since watching began"),
		.width = 8, .priority = 19, .number = get_exited, .show = show_count },
	[COLUMN_UNIT] = { "unit", N_("UNIT"), NULL,
		N_("the systemd unit or the container"),
		.width = 16, .priority = 12, .left = true, .ascending = true, .string = get_unit },
	[COLUMN_RUNTIME] = { "runtime", N_("RUNTIME"), NULL,
		N_("the language runtime and its version"),
		.width = 12, .priority = 18, .left = true, .ascending = true, .string = get_runtime },
	[COLUMN_COMMAND_LINE] = { "args", N_("COMMAND LINE"), NULL,
		N_("the command with its arguments"),
		.width = 16, .priority = 20, .left = true, .ascending = true,
		.string = get_command_line },
};
/* clang-format on */

const struct column *column_get(enum column_id id)
{
	return &columns[id];
}

bool column_sorts(enum column_id id)
{
	return columns[id].number || columns[id].string;
}

bool column_ascends(enum column_id id)
{
	return columns[id].ascending;
}

void column_cell(enum column_id id, const struct process *process, const struct column_view *view,
		 struct cell *cell)
{
	const struct column *column = &columns[id];
	const char *string = column->string ? column->string(process) : NULL;
	struct cell_source source = {
		.number = column->number ? column->number(process, view->table) : 0,
		.width = column->width,
		.process = process,
		.table = view->table,
		.settings = view->settings,
	};

	cell->tone = TONE_PLAIN;
	if (column->show && source.number >= 0) {
		column->show(cell, &source);
	} else {
		text_copy(cell->text, sizeof(cell->text), string ? string : "-");
		text_make_printable(cell->text);
	}
}
