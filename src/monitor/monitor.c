#include "monitor/internal.h"

#include <unistd.h>

#include "monitor/creations.h"
#include "monitor/events.h"
#include "monitor/headroom.h"
#include "monitor/inspect.h"
#include "monitor/loop.h"
#include "monitor/roster.h"
#include "monitor/scope.h"
#include "monitor/sinks.h"
#include "monitor/sites.h"
#include "monitor/ticks.h"
#include "probe/loader.h"
#include "probe/procfs.h"
#include "util/clock.h"
#include "util/intern.h"

/* On a crowded machine the rest are inspected once the table is up. */
#define FIRST_INSPECTION_NS (25 * NS_PER_MS)

enum {
	EVENT_RING_BYTES = 2 << 20,
	SETTLE_ROUNDS = 8,
};

void monitor_notice(struct monitor *monitor, const char *line)
{
	const char *kept = intern(line);
	bool known = false;

	pthread_mutex_lock(&monitor->lock);
	vec_each(notice, &monitor->table.notices)
		known |= *notice == kept;
	if (!known)
		vec_push(&monitor->table.notices, kept);
	pthread_mutex_unlock(&monitor->lock);
}

static void take_record(void *monitor, const struct abi_record *record, size_t size)
{
	if (record->kind <= ABI_EXIT)
		roster_take_record(monitor, (const struct abi_life_record *)record);
	else
		creations_take_record(monitor, record, size);
}

static void take_event(void *monitor, const struct abi_event *event)
{
	events_take_raw(((struct monitor *)monitor)->events, event);
}

/* The collector then offers again the events that were waiting for these names. */
static void take_names(void *monitor)
{
	loop_announce(monitor, MONITOR_CHANGED);
	loop_wake(monitor);
}

static struct monitor *create(const struct monitor_options *options)
{
	struct monitor *monitor = xcalloc(1, sizeof(*monitor));

	monitor->options = *options;
	pthread_mutex_init(&monitor->work, NULL);
	pthread_mutex_init(&monitor->lock, NULL);
	monitor->work_fd = monitor->timer_fd = monitor->wake_fd = monitor->news_fd = -1;
	monitor->end_check_ns = NEVER;
	monitor->own_pid = getpid();
	monitor->latency_wanted = options->latency;
	monitor->table = (struct table){
		.window_ns = options->window_ns,
		.tasks = -1,
		.tasks_max = -1,
		.self_percent = -1,
		.probe_percent = -1,
	};
	trend_clear(&monitor->table.trend);
	/* Before the probes, so that our own naming thread is no spawn. */
	monitor->walker = walker_new(take_names, monitor);
	monitor->headroom = headroom_new(&monitor->lock);
	monitor->creations = creations_new();
	monitor->inspector = inspector_new();
	monitor->events = events_new();
	monitor->sinks = sinks_new();
	monitor->ticks = ticks_new();
	return monitor;
}

static bool open_source(struct monitor *monitor, struct error *err)
{
	const struct monitor_options *options = &monitor->options;
	struct spawns_options wanted = {
		.counting = options->counting,
		.stacks = options->stacks,
		.event_ring_bytes = options->events ? EVENT_RING_BYTES : 0,
		.on_record = take_record,
		.on_event = take_event,
		.context = monitor,
	};

	if (!scope_translate(&options->scope, &wanted.scope, err))
		return false;
	if (options->allow_reduced && !loader_is_privileged()) {
		monitor->procfs = procfs_new(&wanted.scope, options->scope.cgroup);
		return true;
	}
	monitor->spawns = spawns_open(&wanted, err);
	return monitor->spawns;
}

struct monitor *monitor_open(const struct monitor_options *options, struct error *err)
{
	struct monitor *monitor = create(options);

	if (!open_source(monitor, err) || !loop_open(monitor, err))
		goto failed;
	monitor->table.started_ns = monitor->counting_ns = monitor->marked_ns = clock_now();
	if (!scope_seed(monitor, err))
		goto failed;
	if (monitor->spawns) {
		inspect_set_latency(monitor, options->latency);
		inspect_run(monitor,
			    monitor_scope_is_finite(monitor) ? NEVER : FIRST_INSPECTION_NS);
	}
	loop_refresh(monitor, true);
	loop_start(monitor);
	return monitor;
failed:
	monitor_close(monitor);
	return NULL;
}

void monitor_close(struct monitor *monitor)
{
	if (!monitor)
		return;
	loop_stop(monitor);
	inspector_free(monitor->inspector);
	ticks_free(monitor->ticks);
	sinks_free(monitor->sinks);
	roster_free(monitor);
	walker_free(monitor->walker);
	spawns_close(monitor->spawns);
	procfs_free(monitor->procfs);
	events_free(monitor->events);
	creations_free(monitor->creations);
	headroom_free(monitor->headroom);
	loop_close(monitor);
	vec_free(&monitor->table.notices);
	vec_free(&monitor->detail_requests);
	free(monitor);
}

const struct table *monitor_lock(struct monitor *monitor)
{
	pthread_mutex_lock(&monitor->lock);
	return &monitor->table;
}

void monitor_unlock(struct monitor *monitor)
{
	pthread_mutex_unlock(&monitor->lock);
}

void monitor_settle(struct monitor *monitor)
{
	pthread_mutex_lock(&monitor->work);
	for (int i = 0; i < SETTLE_ROUNDS && loop_drain(monitor); i++)
		continue;
	walker_settle(monitor->walker);
	pthread_mutex_lock(&monitor->lock);
	monitor->table.refreshes += !monitor->table.refreshes;
	pthread_mutex_unlock(&monitor->lock);
	loop_refresh(monitor, false);
	walker_settle(monitor->walker);
	pthread_mutex_unlock(&monitor->work);
}

void monitor_set_latency(struct monitor *monitor, bool on)
{
	pthread_mutex_lock(&monitor->lock);
	/* Shown at once, since removal is slow and the key may be pressed again meanwhile. */
	monitor->latency_wanted = monitor->table.probes_planted = on;
	pthread_mutex_unlock(&monitor->lock);
	loop_wake(monitor);
}

void monitor_want_details(struct monitor *monitor, const uint64_t *ids, size_t count)
{
	pthread_mutex_lock(&monitor->lock);
	monitor->detail_requests.count = 0;
	for (size_t i = 0; i < count; i++) {
		struct tracked *tracked = (struct tracked *)table_find(&monitor->table, ids[i]);

		if (tracked && !tracked->wants_details)
			vec_push(&monitor->detail_requests, ids[i]);
	}

	bool any = monitor->detail_requests.count;

	pthread_mutex_unlock(&monitor->lock);
	if (any)
		loop_wake(monitor);
}

void monitor_reset(struct monitor *monitor)
{
	struct tracked *tracked;

	pthread_mutex_lock(&monitor->work);
	loop_refresh(monitor, false);
	sinks_reset(monitor);

	pthread_mutex_lock(&monitor->lock);
	hash_each(tracked, &monitor->tracked) {
		creations_forget(tracked);
		sites_reset(tracked);
		process_clear_counts(&tracked->process);
		tracked->marked = (struct tally){ 0 };
	}
	monitor->table.total = monitor->marked = (struct tally){ 0 };
	monitor->counting_ns = monitor->marked_ns = clock_now();
	trend_clear(&monitor->table.trend);
	pthread_mutex_unlock(&monitor->lock);

	loop_announce(monitor, MONITOR_CHANGED);
	pthread_mutex_unlock(&monitor->work);
}
