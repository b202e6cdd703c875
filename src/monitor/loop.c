#include "monitor/loop.h"

#include <malloc.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "monitor/counts.h"
#include "monitor/creations.h"
#include "monitor/details.h"
#include "monitor/events.h"
#include "monitor/headroom.h"
#include "monitor/inspect.h"
#include "monitor/roster.h"
#include "monitor/sites.h"
#include "monitor/ticks.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/i18n.h"
#include "util/thread.h"

/* BPF sends no wake-up within 10 ms of the last one, so a ring that had something is read again. */
#define DRAIN_AGAIN_NS (15 * NS_PER_MS)
#define INSPECTING_NS (5 * NS_PER_MS)
#define END_CHECK_NS (20 * NS_PER_MS)

enum {
	MAP_ROUNDS = 3,
	TRIM_AFTER_ROWS = 64, /* dropped at once: their memory lies amid the heap, which keeps it */
	COLLECTOR_STACK_BYTES = 2 << 20,
};

void loop_wake(struct monitor *monitor)
{
	eventfd_write(monitor->wake_fd, 1);
}

void loop_announce(struct monitor *monitor, unsigned int news)
{
	if (!atomic_fetch_or(&monitor->news, news))
		eventfd_write(monitor->news_fd, 1);
}

/* Events first: the stack of each is then sure to be among the records. */
bool loop_drain(struct monitor *monitor)
{
	if (!monitor->spawns)
		return false;

	bool any = spawns_drain_events(monitor->spawns);

	any |= spawns_drain_records(monitor->spawns);
	for (int i = 0; i < MAP_ROUNDS && creations_read_maps(monitor); i++)
		spawns_drain_records(monitor->spawns);
	creations_resolve(monitor);
	if (monitor->options.events && events_publish(monitor))
		loop_announce(monitor, MONITOR_EVENTS);
	creations_sweep(monitor);
	if (any)
		monitor->next_drain_ns = clock_now() + DRAIN_AGAIN_NS;
	return any;
}

static void renew_plans(struct monitor *monitor)
{
	vec_each(row, &monitor->table.processes) {
		struct tracked *tracked = (struct tracked *)*row;

		if (tracked->target && !tracked->exit_seen &&
		    (tracked->active || tracked->threads.count))
			inspect_runtime(monitor, tracked);
		tracked->active = false;
	}
}

/* The census comes before the counts, so that those of a process that it finds gone are final. */
void loop_refresh(struct monitor *monitor, bool regular)
{
	struct table *table = &monitor->table;
	bool empty = !roster_census(monitor) && monitor_scope_is_finite(monitor);

	loop_drain(monitor);
	details_read(monitor);
	renew_plans(monitor);
	ticks_publish(monitor);
	walker_work(monitor->walker);
	if (file_descriptors_are_short())
		monitor_notice(monitor, _("few file descriptors are left, so names, stacks and "
					  "limits may be missing: raise the limit with ulimit -n"));

	pthread_mutex_lock(&monitor->lock);
	table->time_ns = clock_now();
	if (monitor->spawns) {
		counts_read(monitor);
		sites_update(monitor);
	} else {
		counts_infer(monitor);
	}
	size_t before = monitor->tracked.count;

	roster_retire(monitor, regular);
	empty &= !table->ended && !roster_any_alive(monitor);
	table->ended |= empty;
	counts_rates(monitor, regular);
	headroom_update(monitor->headroom, table);
	pthread_mutex_unlock(&monitor->lock);
	if (before - monitor->tracked.count >= TRIM_AFTER_ROWS)
		malloc_trim(0);
	if (empty)
		loop_announce(monitor, MONITOR_ENDED | MONITOR_CHANGED);
}

/* An exit has been heard of: if it was the last, say so now and not at the next refresh. */
static void check_end(struct monitor *monitor)
{
	struct tracked *tracked;

	monitor->end_check_ns = NEVER;
	hash_each(tracked, &monitor->tracked)
		if (tracked->process.alive && !tracked->exit_seen)
			return;
	if (!roster_census(monitor))
		loop_refresh(monitor, false);
	if (!monitor->table.ended)
		monitor->end_check_ns = clock_now() + END_CHECK_NS;
}

static void serve_requests(struct monitor *monitor)
{
	pthread_mutex_lock(&monitor->lock);
	bool latency = monitor->latency_wanted, details = monitor->detail_requests.count;

	pthread_mutex_unlock(&monitor->lock);

	if (monitor->spawns && latency != inspect_latency_is_on(monitor)) {
		inspect_set_latency(monitor, latency);
		loop_announce(monitor, MONITOR_CHANGED);
	}
	if (details && details_read(monitor))
		loop_announce(monitor, MONITOR_CHANGED);
}

static void refresh_if_due(struct monitor *monitor)
{
	uint64_t now = clock_now(), period = monitor->options.refresh_ns;

	if (now >= monitor->next_refresh_ns) {
		pthread_mutex_lock(&monitor->lock);
		monitor->table.refreshes++;
		pthread_mutex_unlock(&monitor->lock);
		loop_refresh(monitor, true);
		loop_announce(monitor, MONITOR_REFRESHED);
		monitor->next_refresh_ns +=
			((now - monitor->next_refresh_ns) / period + 1) * period;
	} else if (now >= monitor->end_check_ns) {
		check_end(monitor);
	}
}

static void set_alarm(struct monitor *monitor, uint64_t time_ns)
{
	struct itimerspec alarm = { .it_value = clock_timespec(time_ns) };

	timerfd_settime(monitor->timer_fd, TFD_TIMER_ABSTIME, &alarm, NULL);
}

static void step(struct monitor *monitor)
{
	pthread_mutex_lock(&monitor->work);
	serve_requests(monitor);
	if (clock_now() >= monitor->next_drain_ns)
		monitor->next_drain_ns = NEVER;
	loop_drain(monitor);
	refresh_if_due(monitor);

	uint64_t naming = creations_name_threads(monitor);
	uint64_t inspection = inspect_run(monitor, INSPECTING_NS), tick = ticks_run(monitor);

	if (!monitor->threaded)
		walker_work(monitor->walker);
	set_alarm(monitor, MIN(MIN(MIN(monitor->next_drain_ns, naming), inspection),
			       MIN(tick, MIN(monitor->next_refresh_ns, monitor->end_check_ns))));
	pthread_mutex_unlock(&monitor->work);
}

/* Every source is edge-triggered, so none needs to be read. */
static bool await(struct monitor *monitor, int timeout_ms)
{
	struct epoll_event ready[4];

	return epoll_wait(monitor->work_fd, ready, ARRAY_SIZE(ready), timeout_ms) > 0;
}

static void *collect(void *context)
{
	struct monitor *monitor = context;

	while (!monitor->stopping)
		if (await(monitor, -1) && !monitor->stopping)
			step(monitor);
	return NULL;
}

static bool watch(struct monitor *monitor, int fd)
{
	return !epoll_ctl(monitor->work_fd, EPOLL_CTL_ADD, fd,
			  &(struct epoll_event){ .events = EPOLLIN | EPOLLET });
}

bool loop_open(struct monitor *monitor, struct error *err)
{
	struct spawns *spawns = monitor->spawns;

	monitor->work_fd = epoll_create1(EPOLL_CLOEXEC);
	monitor->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	monitor->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	monitor->news_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (monitor->news_fd < 0 || !watch(monitor, monitor->timer_fd) ||
	    !watch(monitor, monitor->wake_fd) ||
	    (spawns && (!watch(monitor, spawns_records_fd(spawns)) ||
			!watch(monitor, spawns_events_fd(spawns)))))
		return error_set(
			err,
			_("too few file descriptors are left: raise the limit with ulimit -n"));
	return true;
}

void loop_start(struct monitor *monitor)
{
	monitor->next_refresh_ns = monitor->marked_ns + monitor->options.refresh_ns;
	pthread_mutex_lock(&monitor->work);
	monitor->threaded = thread_start(&monitor->thread, "collector", COLLECTOR_STACK_BYTES,
					 collect, monitor);
	pthread_mutex_unlock(&monitor->work);
	if (!monitor->threaded)
		monitor_notice(monitor,
			       _("threadtop could not create a thread of its own, so keys may lag "
				 "while it looks up names"));
	loop_wake(monitor);
}

void loop_stop(struct monitor *monitor)
{
	if (!monitor->threaded)
		return;
	monitor->stopping = true;
	loop_wake(monitor);
	pthread_join(monitor->thread, NULL);
}

void loop_close(struct monitor *monitor)
{
	const int fds[] = { monitor->work_fd, monitor->timer_fd, monitor->wake_fd,
			    monitor->news_fd };

	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		if (fds[i] >= 0)
			close(fds[i]);
}

int monitor_fd(const struct monitor *monitor)
{
	return monitor->threaded ? monitor->news_fd : monitor->work_fd;
}

unsigned int monitor_dispatch(struct monitor *monitor)
{
	eventfd_t count;

	if (!monitor->threaded && await(monitor, 0))
		step(monitor);
	eventfd_read(monitor->news_fd, &count);
	return atomic_exchange(&monitor->news, 0);
}
