#include "monitor/collector.h"

#include <limits.h>
#include <unistd.h>

#include "monitor/notices.h"
#include "monitor/quotas.h"
#include "monitor/scope.h"
#include "monitor/settle.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/i18n.h"
#include "util/intern.h"

/* BPF sends no wake-up within 10 ms of the last one, so a ring that had something is read again. */
#define DRAIN_AGAIN_NS (15 * NS_PER_MS)
#define END_CHECK_NS (5 * NS_PER_MS)
#define SETTLING_NS (5 * NS_PER_MS)
/* Findings are brought up to date this often, however long the refresh interval is. */
#define PULSE_NS NS_PER_S
/* News other than a refresh makes a snapshot at most this often. */
#define PUBLISH_GAP_NS (40 * NS_PER_MS)
/* On a crowded machine, start-up does not wait for the inspection of every process. */
#define FIRST_INSPECTIONS_NS (50 * NS_PER_MS)

struct collector {
	struct table table;
	const struct parts *parts;
	struct modules modules;
	struct settle *settle;
	struct troubles troubles;
	struct planter_status planter;

	bool refreshing;
	enum refresh_kind kind; /* of the refresh that is under way */
	uint64_t next_refresh_ns, next_pulse_ns, end_check_ns, end_check_gap_ns;
	bool reset_wanted;

	unsigned int news; /* for the next snapshot */
	bool urgent;	   /* that snapshot is not to be put off */
	uint64_t published_ns;
	bool end_told;
	uint64_t findings; /* a hash of which processes have which */
	uint64_t judged;   /* looks, as of the last step */
};

static void begin_refresh(struct collector *collector, enum refresh_kind kind)
{
	const struct sampling *live = ticks_sampling(collector->modules.ticks, CONSUMER_LIVE);

	collector->refreshing = true;
	collector->kind = kind;
	refresh_begin(collector->modules.refresh, kind, live ? live->focus.process_id : 0);
	collector->next_pulse_ns = collector->table.time_ns + PULSE_NS;
}

struct collector *collector_new(struct parts *parts, struct error *err)
{
	struct collector *collector = xcalloc(1, sizeof(*collector));
	char host[HOST_NAME_MAX + 1] = "";

	gethostname(host, sizeof(host) - 1);
	collector->table = (struct table){
		.host = intern(host),
		.cpus = (int)sysconf(_SC_NPROCESSORS_ONLN),
		.reads_stacks = parts->options->stacks,
		.without_bpf = !parts->probe->with_bpf,
		.started_ns = parts->now(),
		.window_ns = parts->options->window_ns,
		.fork_rate = -1,
		.self_percent = -1,
		.probe_percent = -1,
	};
	trend_clear(&collector->table.trend);
	parts->table = &collector->table;
	collector->parts = parts;
	collector->next_refresh_ns = collector->table.started_ns + parts->options->refresh_ns;
	collector->end_check_ns = NEVER;
	modules_open(&collector->modules, parts);
	collector->settle = settle_new(&collector->modules);
	if (!scope_seed(parts, collector->modules.processes, err)) {
		collector_free(collector);
		return NULL;
	}
	inspect_set_latency(collector->modules.inspector, parts->options->latency);
	begin_refresh(collector, REFRESH_REGULAR);
	return collector;
}

void collector_free(struct collector *collector)
{
	settle_free(collector->settle);
	modules_close(&collector->modules);
	vec_free(&collector->table.notices);
	free(collector);
}

void collector_note_threadless(struct collector *collector)
{
	collector->troubles.threadless = true;
}

void collector_note_names(struct collector *collector)
{
	if (ticks_sampling(collector->modules.ticks, CONSUMER_LIVE) || collector->findings ||
	    collector->table.total.spawned)
		collector->news |= SOURCE_CHANGED;
}

static void keep_findings(struct collector *collector)
{
	uint64_t findings = 0;

	vec_each(row, &collector->table.processes)
		vec_each(finding, &(*row)->findings)
			findings += hash_mix((*row)->id, finding->id);
	if (findings != collector->findings)
		collector->news |= SOURCE_CHANGED;
	collector->findings = findings;
	for (enum consumer i = 0; findings && i < CONSUMERS; i++)
		if (sampling_is_open(ticks_sampling(collector->modules.ticks, i)))
			sampling_keep_findings(ticks_sampling(collector->modules.ticks, i));
}

static void renew_plans(struct modules *modules)
{
	vec_each(row, &modules->parts->table->processes) {
		struct tracked *tracked = (struct tracked *)*row;

		if ((counts_take_moved(tracked) || ticks_cover(modules->ticks, tracked)) &&
		    (*row)->runtime && (*row)->alive)
			inspect_plan(modules->inspector, tracked, false);
	}
}

static void reset(struct collector *collector)
{
	const struct sampling *live = ticks_sampling(collector->modules.ticks, CONSUMER_LIVE);

	collector->reset_wanted = false;
	modules_reset(&collector->modules);
	if (live)
		ticks_set(collector->modules.ticks, CONSUMER_LIVE, &live->focus, 0);
	collector->news |= SOURCE_CHANGED;
}

static void end_refresh(struct collector *collector)
{
	struct modules *modules = &collector->modules;
	const struct parts *parts = collector->parts;

	collector->refreshing = false;
	collector->troubles.listing_error = refresh_listing_error(modules->refresh);
	collector->troubles.short_of_descriptors |= file_descriptors_are_short();
	if (collector->reset_wanted)
		reset(collector);
	keep_findings(collector);
	renew_plans(modules);
	quotas_update(parts, modules->processes);
	settle_tidy(collector->settle);
	if (parts->planter)
		planter_tend(parts->planter);
	if (collector->kind == REFRESH_REGULAR)
		collector->news |= collector->table.refreshes ? SOURCE_REFRESHED : SOURCE_CHANGED;
	if (collector->table.ended && !collector->end_told)
		collector->news |= SOURCE_ENDED | SOURCE_CHANGED;
	collector->end_told = collector->table.ended;
	collector->urgent |= collector->news != 0;
}

/* An exit has been heard of: if it was the last, say so now and not at the next refresh. */
static bool may_have_ended(struct collector *collector, uint64_t now_ns)
{
	struct modules *modules = &collector->modules;

	if (modules->exit_heard && scope_is_finite(&collector->parts->options->scope))
		collector->end_check_ns = MIN(collector->end_check_ns, now_ns + 2 * NS_PER_MS);
	modules->exit_heard = false;
	if (now_ns < collector->end_check_ns)
		return false;

	bool all_exiting =
		!collector->table.ended && !processes_any_alive(modules->processes, true);

	/* An exit can take any time, as when it closes a file on a stalled mount. */
	collector->end_check_gap_ns =
		all_exiting ? MIN(collector->end_check_gap_ns * 5 / 4 + END_CHECK_NS, PULSE_NS) : 0;
	collector->end_check_ns = all_exiting ? now_ns + collector->end_check_gap_ns : NEVER;
	return all_exiting;
}

static void begin_what_is_due(struct collector *collector)
{
	uint64_t now = collector->parts->now(), period = collector->parts->options->refresh_ns;
	enum settle_need need = settle_continue(collector->settle);

	if (need == SETTLE_PUBLISH) {
		collector->news |= SOURCE_CHANGED;
		collector->urgent = true;
	} else if (need == SETTLE_REFRESH) {
		collector->table.refreshes += !collector->table.refreshes;
		begin_refresh(collector, REFRESH_FINAL);
	} else if (now >= collector->next_refresh_ns) {
		collector->next_refresh_ns +=
			((now - collector->next_refresh_ns) / period + 1) * period;
		collector->table.refreshes++;
		begin_refresh(collector, REFRESH_REGULAR);
	} else if (collector->reset_wanted || may_have_ended(collector, now) ||
		   (period > PULSE_NS && now >= collector->next_pulse_ns)) {
		begin_refresh(collector, REFRESH_BETWEEN);
	}
}

/* Returns when to call it again. */
static uint64_t run_refreshes(struct collector *collector)
{
	if (!collector->refreshing)
		begin_what_is_due(collector);
	if (collector->refreshing) {
		uint64_t next = refresh_continue(collector->modules.refresh);

		if (next)
			return next;
		end_refresh(collector);
	}

	uint64_t now = collector->parts->now();
	uint64_t next = MIN(collector->next_refresh_ns, collector->end_check_ns);

	if (collector->parts->options->refresh_ns > PULSE_NS)
		next = MIN(next, collector->next_pulse_ns);
	return settle_is_done(collector->settle) && !collector->modules.exit_heard
		       ? next
		       : MIN(next, now + SETTLING_NS);
}

static void take_status(struct collector *collector)
{
	struct modules *modules = &collector->modules;
	struct planter_status before = collector->planter;
	bool changed = stalls_update(modules->stalls);

	if (collector->parts->planter)
		collector->planter = planter_status(collector->parts->planter);
	if (collector->planter.removals != before.removals)
		inspect_forget_programs(modules->inspector);
	collector->troubles.sampler_failure = looks_failure(modules->looks);
	changed |= notices_update(collector->parts, &collector->troubles, &collector->planter);
	changed |= details_take_news(modules->details);
	if (collector->judged != looks_judged(modules->looks)) {
		/* Throttling shows between two readings, so the first is not left to a refresh. */
		if (!collector->judged)
			quotas_update(collector->parts, modules->processes);
		changed |= !collector->judged;
		collector->judged = looks_judged(modules->looks);
		keep_findings(collector);
	}
	collector->news |= ticks_take_news(modules->ticks) | (changed ? SOURCE_CHANGED : 0);
}

/* Half a refresh is never shown. */
static void publish(struct collector *collector, struct step *step)
{
	uint64_t now = collector->parts->now(), earliest = collector->published_ns + PUBLISH_GAP_NS;

	if (!collector->news || collector->refreshing)
		return;
	if (!collector->urgent && now < earliest) {
		step->next_ns = MIN(step->next_ns, earliest);
		return;
	}
	if (ticks_sampling(collector->modules.ticks, CONSUMER_LIVE))
		looks_publish_sampled(collector->modules.looks);

	struct table *snapshot = table_snapshot(&collector->table);

	snapshot->time_ns = now;
	snapshot->wall_ns = clock_to_wall(now);
	step->snapshot = snapshot;
	step->news |= collector->news;
	collector->news = collector->urgent = 0;
	collector->published_ns = now;
}

static void wake_by(struct step *step, uint64_t time_ns)
{
	step->next_ns = MIN(step->next_ns, time_ns);
}

/* The rings come before the jobs, so that an exec is known of before any answer is believed. */
struct step collector_step(struct collector *collector)
{
	struct modules *modules = &collector->modules;
	const struct parts *parts = collector->parts;
	struct step step = { .next_ns = NEVER };

	modules->drained = false;
	modules_drain(modules);
	jobs_collect(parts->reads, parts->now());
	jobs_collect(parts->lookups, parts->now());
	wake_by(&step, creations_run(modules->creations));
	wake_by(&step, inspect_run(modules->inspector));
	if (parts->options->events && parts->probe->with_bpf &&
	    events_publish(modules->events, creations_are_pending(modules->creations)))
		step.news |= SOURCE_EVENTS;
	creations_sweep(modules->creations, events_oldest_held(modules->events));
	wake_by(&step, run_refreshes(collector));
	wake_by(&step, ticks_run(modules->ticks));
	wake_by(&step, looks_run(modules->looks));
	if (collector->troubles.threadless &&
	    (modules->drained || settle_lacks_names(collector->settle) ||
	     ticks_are_busy(modules->ticks)))
		settle_tidy(collector->settle);
	if (modules->drained ||
	    (collector->troubles.threadless && settle_lacks_names(collector->settle)))
		wake_by(&step, parts->now() + DRAIN_AGAIN_NS);
	take_status(collector);
	publish(collector, &step);
	wake_by(&step, jobs_next_check(parts->lookups, parts->now()));
	wake_by(&step, jobs_next_check(parts->reads, parts->now()));
	return step;
}

const char *collector_awaits(const struct collector *collector)
{
	const struct modules *modules = &collector->modules;
	const struct parts *parts = collector->parts;
	const struct sampling *recording = ticks_sampling(modules->ticks, CONSUMER_RECORDING);

	if (inspect_is_behind(modules->inspector) &&
	    (scope_is_finite(&parts->options->scope) || parts->options->scope.cgroup ||
	     parts->now() < collector->table.started_ns + FIRST_INSPECTIONS_NS))
		return _("waiting for the files of the processes in scope");
	if (collector->planter.busy)
		return _("waiting for the kernel to plant the probes");
	if (recording && !recording->over && !recording->started_ns)
		return _("waiting for the sampler to load");
	return NULL;
}

void collector_settle(struct collector *collector)
{
	settle_begin(collector->settle, SETTLE_TABLE);
}

void collector_settle_recording(struct collector *collector)
{
	struct sampling *recording = ticks_sampling(collector->modules.ticks, CONSUMER_RECORDING);

	if (!recording)
		return;
	sampling_end(recording);
	settle_begin(collector->settle, SETTLE_RECORDING);
}

void collector_stop_waiting(struct collector *collector)
{
	settle_stop_waiting(collector->settle);
}

bool collector_is_settled(const struct collector *collector)
{
	return settle_is_done(collector->settle);
}

void collector_want_details(struct collector *collector, const uint64_t *ids, size_t count)
{
	struct modules *modules = &collector->modules;

	if (!ids)
		details_want(modules->details, NULL);
	for (size_t i = 0; ids && i < count; i++) {
		struct tracked *tracked = processes_by_id(modules->processes, ids[i]);

		if (tracked)
			details_want(modules->details, tracked);
	}
}

/* Whether the process in focus, or one that was named by its PID, is another user's. */
static bool is_forbidden(const struct table *table, const struct focus *focus)
{
	vec_each(row, &table->processes) {
		const struct tracked *tracked = (struct tracked *)*row;

		if (tracked->forbidden &&
		    (focus->process_id ? (*row)->id == focus->process_id : tracked->pinned))
			return true;
	}
	return false;
}

static bool may_sample(const struct parts *parts, const struct focus *focus, struct error *err)
{
	if (is_forbidden(parts->table, focus))
		return error_set(err, _("sampling stacks needs privilege: run it with sudo"));
	return parts->options->stacks ||
	       error_set(err, _("stack sampling is turned off by thread_profiler.enabled"));
}

bool collector_sample(struct collector *collector, const struct focus *focus, struct error *err)
{
	if (focus && !may_sample(collector->parts, focus, err))
		return false;
	ticks_set(collector->modules.ticks, CONSUMER_LIVE, focus, 0);
	return true;
}

struct profile *collector_take_samples(struct collector *collector)
{
	struct sampling *live = ticks_sampling(collector->modules.ticks, CONSUMER_LIVE);

	return live && live->started_ns ? sampling_take(live) : NULL;
}

void collector_set_latency(struct collector *collector, bool on)
{
	inspect_set_latency(collector->modules.inspector, on);
}

void collector_reset(struct collector *collector)
{
	collector->reset_wanted = true;
}

void collector_want_events(struct collector *collector, bool on)
{
	events_want(collector->modules.events, on);
}

size_t collector_take_events(struct collector *collector, struct spawn_event *events, size_t most)
{
	return events_take(collector->modules.events, events, most);
}

bool collector_record(struct collector *collector, const struct focus *focus, uint64_t duration_ns,
		      struct error *err)
{
	if (!may_sample(collector->parts, focus, err))
		return false;
	ticks_set(collector->modules.ticks, CONSUMER_RECORDING, focus, duration_ns);
	return true;
}

bool collector_recording(struct collector *collector, struct recording_progress *progress)
{
	const struct sampling *recording =
		ticks_sampling(collector->modules.ticks, CONSUMER_RECORDING);

	if (recording)
		*progress = (struct recording_progress){
			.focus = recording->focus,
			.elapsed_ns = recording->started_ns
					      ? collector->parts->now() - recording->started_ns
					      : 0,
			.duration_ns = recording->duration_ns,
			.interval_ns = recording->interval_ns,
			.samples = recording->profile->total,
			.dropped = recording->profile->dropped,
		};
	return recording;
}

struct profile *collector_take_recording(struct collector *collector)
{
	struct sampling *recording = ticks_sampling(collector->modules.ticks, CONSUMER_RECORDING);

	if (!recording)
		return NULL;
	sampling_keep_findings(recording);

	struct profile *profile = sampling_take(recording);

	ticks_set(collector->modules.ticks, CONSUMER_RECORDING, NULL, 0);
	collector->news &= ~SOURCE_RECORDED;
	return profile;
}
