#include "monitor/ticks.h"

#include <math.h>

#include "monitor/details.h"
#include "monitor/loop.h"
#include "monitor/roster.h"
#include "monitor/threads.h"
#include "util/clock.h"
#include "util/intern.h"

enum {
	COSTS_KEPT = 5,
	LATE_TICKS = 4, /* this far behind, ticks are made up for; further, they are missed */
	LONGEST_STRETCH = 600,
};

struct ticks {
	uint64_t clock_serial; /* the newest sink that the clock was set for */
	uint64_t slot_ns;      /* where the interval of the next tick starts */
	uint64_t due_ns, listed_ns;
	uint64_t number, random;
	uint64_t stretch; /* how many intervals a tick stands for */
	uint64_t costs_ns[COSTS_KEPT];
	tracked_vec processes;
};

struct ticks *ticks_new(void)
{
	struct ticks *ticks = xcalloc(1, sizeof(*ticks));

	ticks->random = clock_now();
	ticks->stretch = 1;
	return ticks;
}

void ticks_free(struct ticks *ticks)
{
	vec_free(&ticks->processes);
	free(ticks);
}

static struct tick gather(struct monitor *monitor)
{
	struct tick tick = { .monitor = monitor };

	tick.sampler = sinks_gather(monitor, tick.sinks);
	return tick;
}

static bool is_sampled(const struct tick *tick, const struct tracked *tracked)
{
	const struct monitor *monitor = tick->monitor;

	if (tracked->exit_seen || !tracked->process.alive ||
	    (tracked->process.pid == monitor->options.scope.held && !monitor->held_has_started))
		return false;
	return sink_takes(tick->sinks[SINK_LIVE], tracked) ||
	       (sink_takes(tick->sinks[SINK_RECORDING], tracked) &&
		(tick->sinks[SINK_RECORDING]->sampling.process_id ||
		 tracked->process.pid != monitor->own_pid));
}

static void choose_processes(const struct tick *tick, tracked_vec *processes)
{
	struct tracked *tracked;

	processes->count = 0;
	hash_each(tracked, &tick->monitor->tracked) {
		if (is_sampled(tick, tracked))
			vec_push(processes, tracked);
		else if (tracked->threads.count)
			threads_forget(tracked);
	}
}

static void take_notes(struct profile *profile, struct target *target)
{
	const char *text;

	for (size_t i = 0; (text = target_note(target, i)); i++)
		profile_note(profile, text);
	for (size_t i = 0; (text = target_stripped(target, i)); i++)
		profile_note_stripped(profile, text);
}

/* The command line is that of the oldest process, which for a service is its master. */
static void annotate(struct monitor *monitor, struct sink *sink, const tracked_vec *processes)
{
	struct profile *profile = sink->sampling.profile;
	struct tracked *oldest = NULL;

	vec_each(entry, processes) {
		struct tracked *tracked = *entry;

		if (!sink_takes(sink, tracked))
			continue;
		if (!oldest || tracked->key.start_ns < oldest->key.start_ns)
			oldest = tracked;
		pthread_mutex_lock(&monitor->lock);
		if (tracked->target)
			take_notes(profile, tracked->target);
		pthread_mutex_unlock(&monitor->lock);
	}
	if (profile->command || !oldest)
		return;
	details_read_one(monitor, oldest);
	pthread_mutex_lock(&monitor->lock);
	profile->command = intern(oldest->process.command_line ? oldest->process.command_line
							       : oldest->process.comm);
	pthread_mutex_unlock(&monitor->lock);
}

static void publish(const struct tick *tick)
{
	struct monitor *monitor = tick->monitor;
	struct ticks *ticks = monitor->ticks;
	struct sink *live = tick->sinks[SINK_LIVE];

	for (int i = 0; i < SINKS; i++)
		if (tick->sinks[i])
			annotate(monitor, tick->sinks[i], &ticks->processes);
	vec_each(tracked, &ticks->processes)
		if (sink_takes(live, *tracked))
			threads_publish(monitor, *tracked, live, ticks->listed_ns);
}

void ticks_publish(struct monitor *monitor)
{
	struct tick tick = gather(monitor);

	if (!tick.sinks[SINK_LIVE] && !tick.sinks[SINK_RECORDING] &&
	    !monitor->ticks->processes.count)
		return;
	choose_processes(&tick, &monitor->ticks->processes);
	publish(&tick);
}

static bool has_run_out(const struct monitor *monitor, const struct sink *sink, uint64_t time_ns)
{
	const struct sampling *sampling = &sink->sampling;
	const struct process *process = table_find(&monitor->table, sampling->process_id);

	if (sampling->duration_ns && time_ns >= sampling->started_ns + sampling->duration_ns)
		return true;
	return sampling->process_id ? !process || !process->alive : monitor->table.ended;
}

/* Returns whether any sink still takes samples. */
static bool close_finished(const struct tick *tick, uint64_t now)
{
	struct monitor *monitor = tick->monitor;
	bool open = false;

	for (int i = 0; i < SINKS; i++) {
		struct sink *sink = tick->sinks[i];

		if (!sink || sink->over)
			continue;
		/* A tick that is late still belongs to it. */
		bool over = has_run_out(monitor, sink, MIN(now, monitor->ticks->slot_ns));
		uint64_t elapsed = now - MIN(now, sink->sampling.started_ns);

		pthread_mutex_lock(&monitor->lock);
		sink->sampling.profile->duration_ns =
			sink->sampling.duration_ns ? MIN(elapsed, sink->sampling.duration_ns)
						   : elapsed;
		sink->over = over;
		if (over)
			sink->sampling.threads.count = 0;
		pthread_mutex_unlock(&monitor->lock);
		if (over && i == SINK_RECORDING)
			loop_announce(monitor, MONITOR_RECORDED);
		open |= !over;
	}
	return open;
}

/* By the median cost, since first ticks also pay for opening files. */
static void fit_budget(struct ticks *ticks, const struct monitor_options *options, uint64_t cost_ns)
{
	uint64_t median = 0;

	ticks->costs_ns[ticks->number % COSTS_KEPT] = cost_ns;
	for (int i = 0; i < COSTS_KEPT; i++) {
		int at_least = 0;

		for (int j = 0; j < COSTS_KEPT; j++)
			at_least += ticks->costs_ns[j] >= ticks->costs_ns[i];
		if (at_least > COSTS_KEPT / 2)
			median = MAX(median, ticks->costs_ns[i]);
	}
	if (options->budget_percent > 0) {
		double allowed =
			options->budget_percent / 100 * (double)options->sample_interval_ns;

		ticks->stretch =
			(uint64_t)MIN(MAX(ceil((double)median / allowed), 1), LONGEST_STRETCH);
	}
}

/*
 * Each tick falls at a random point of its interval, so that it cannot lock on to a timer in the
 * target, and every interval still has exactly one.
 */
static void plan_next(const struct tick *tick, uint64_t now)
{
	struct monitor *monitor = tick->monitor;
	struct ticks *ticks = monitor->ticks;
	uint64_t interval = monitor->options.sample_interval_ns, length = ticks->stretch * interval;

	ticks->slot_ns += tick->weight * interval;

	uint64_t behind = now > ticks->slot_ns ? (now - ticks->slot_ns) / length : 0;
	uint64_t missed = behind > LATE_TICKS ? behind - LATE_TICKS : 0;

	ticks->slot_ns += missed * length;
	ticks->due_ns = ticks->slot_ns + hash_mix(0, ++ticks->random) % length;

	pthread_mutex_lock(&monitor->lock);
	for (int i = 0; i < SINKS; i++) {
		struct sampling *sampling =
			tick->sinks[i] && !tick->sinks[i]->over ? &tick->sinks[i]->sampling : NULL;

		if (!sampling)
			continue;
		sampling->interval_ns = length;
		sampling->profile->missed_ticks += missed;
		sampling->profile->longest_interval_ns =
			MAX(sampling->profile->longest_interval_ns, tick->weight * interval);
	}
	pthread_mutex_unlock(&monitor->lock);
}

/* A new sink gets its first tick at once, unless that would take a recording out of step. */
static bool start_clock(const struct tick *tick)
{
	struct monitor *monitor = tick->monitor;
	struct ticks *ticks = monitor->ticks;
	struct sink *recording = tick->sinks[SINK_RECORDING];
	struct sink *leader = recording && !recording->over ? recording : tick->sinks[SINK_LIVE];

	if (!leader || leader->serial == ticks->clock_serial)
		return false;
	if (!leader->sampling.process_id)
		roster_census(monitor);
	ticks->clock_serial = leader->serial;
	ticks->slot_ns = ticks->due_ns = clock_now();
	ticks->number = roundup(ticks->number, PARKED_TICKS);
	if (leader == recording) {
		pthread_mutex_lock(&monitor->lock);
		recording->sampling.started_ns = ticks->slot_ns;
		pthread_mutex_unlock(&monitor->lock);
	}
	return true;
}

/* When the recording ends, or NEVER. */
static uint64_t end_of(const struct tick *tick)
{
	const struct sink *sink = tick->sinks[SINK_RECORDING];

	if (!sink || sink->over || !sink->sampling.duration_ns)
		return NEVER;
	return sink->sampling.started_ns + sink->sampling.duration_ns;
}

uint64_t ticks_run(struct monitor *monitor)
{
	struct ticks *ticks = monitor->ticks;
	struct tick tick = gather(monitor);
	bool first = start_clock(&tick);
	uint64_t now = clock_now(), interval = monitor->options.sample_interval_ns;

	if (!close_finished(&tick, now))
		return NEVER;
	if (now < MIN(ticks->due_ns, end_of(&tick)))
		return MIN(ticks->due_ns, end_of(&tick));

	uint64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);

	tick.number = ++ticks->number;
	tick.weight = MIN(ticks->stretch, (end_of(&tick) - ticks->slot_ns - 1) / interval + 1);
	ticks->listed_ns = now;
	choose_processes(&tick, &ticks->processes);
	threads_sample(&tick, &ticks->processes);
	fit_budget(ticks, &monitor->options, clock_read(CLOCK_THREAD_CPUTIME_ID) - began);
	plan_next(&tick, clock_now());
	if (first || (tick.sinks[SINK_RECORDING] &&
		      !tick.sinks[SINK_RECORDING]->sampling.profile->command)) {
		publish(&tick);
		loop_announce(monitor, MONITOR_CHANGED);
	}
	return MIN(ticks->due_ns, end_of(&tick));
}

struct profile *monitor_record_finish(struct monitor *monitor)
{
	struct profile *profile = NULL;

	pthread_mutex_lock(&monitor->work);

	struct tick tick = gather(monitor);
	struct sink *sink = tick.sinks[SINK_RECORDING];

	if (sink) {
		close_finished(&tick, clock_now());
		sink->over = false;
		walker_settle(monitor->walker);
		choose_processes(&tick, &monitor->ticks->processes);
		annotate(monitor, sink, &monitor->ticks->processes);
		profile = sinks_take_recording(monitor, sink);
		monitor->news &= ~MONITOR_RECORDED;
	}
	pthread_mutex_unlock(&monitor->work);
	return profile;
}
