#include "monitor/events.h"

#include <string.h>

#include "monitor/creations.h"
#include "monitor/roster.h"
#include "monitor/sites.h"
#include "util/clock.h"
#include "util/text.h"

/* An event waits this long for its names, and then goes out under those that it has. */
#define NAME_WAIT_NS (3 * NS_PER_S)

enum {
	MOST_QUEUED = 65536,
	ORIGINS_KEPT = 64,
};

struct queued {
	struct spawn_event event;
	const struct location *start;
	const struct stack *stack;
};

struct known_origin {
	const struct location *start;
	const struct stack *stack;
	uint64_t generation;
	struct origin origin;
};

struct events {
	VEC(struct abi_event) raw;
	uint32_t kernel_lost; /* as much of the kernel's count as has been queued */

	/* Under the lock. */
	VEC(struct queued) queue;
	size_t first;
	struct known_origin origins[ORIGINS_KEPT];
};

struct events *events_new(void)
{
	return xcalloc(1, sizeof(struct events));
}

void events_free(struct events *events)
{
	vec_free(&events->raw);
	vec_free(&events->queue);
	free(events);
}

void events_take_raw(struct events *events, const struct abi_event *event)
{
	vec_push(&events->raw, *event);
}

static void queue_loss(struct events *events, uint64_t count, uint64_t time_ns)
{
	size_t length = events->queue.count;

	if (length > events->first && events->queue.at[length - 1].event.lost)
		events->queue.at[length - 1].event.lost += count;
	else
		vec_push(&events->queue,
			 (struct queued){ .event = { .lost = count, .time_ns = time_ns } });
}

static void queue_kernel_loss(struct events *events, uint32_t lost, uint64_t time_ns)
{
	/* Two CPUs can stamp their events out of order. */
	if ((int32_t)(lost - events->kernel_lost) <= 0)
		return;
	queue_loss(events, lost - events->kernel_lost, time_ns);
	events->kernel_lost = lost;
}

static void queue_event(struct monitor *monitor, const struct abi_event *raw)
{
	struct events *events = monitor->events;
	const struct tracked *tracked = roster_find(monitor, &raw->process);
	const struct site *own = tracked ? creations_site(tracked, raw->route, raw->ticket) : NULL;
	const struct site *like = own || !tracked ? own : sites_first_of_route(tracked, raw->route);
	struct queued queued = {
		.event = {
			.time_ns = raw->time_ns,
			.process_id = tracked ? tracked->process.id : 0,
			.pid = (pid_t)raw->process.pid,
			.parent_tid = (pid_t)raw->creator,
			.tid = raw->error ? 0 : (pid_t)raw->tid,
			.start_address = raw->start_address,
			.latency_ns = raw->latency_ns,
			.stack_size = like ? like->stack_size : -1,
			.error = (int)raw->error,
		},
		.start = like ? like->start : NULL,
		.stack = own ? own->stack : NULL,
	};

	text_copy(queued.event.comm, sizeof(queued.event.comm), raw->comm);
	queue_kernel_loss(events, raw->lost, raw->time_ns);
	if (events->queue.count - events->first < MOST_QUEUED)
		vec_push(&events->queue, queued);
	else
		queue_loss(events, 1, raw->time_ns);
}

bool events_publish(struct monitor *monitor)
{
	struct events *events = monitor->events;

	pthread_mutex_lock(&monitor->lock);
	if (events->first && events->first >= events->queue.count / 2) {
		events->queue.count -= events->first;
		memmove(events->queue.at, events->queue.at + events->first,
			events->queue.count * sizeof(*events->queue.at));
		events->first = 0;
	}
	vec_each(raw, &events->raw)
		queue_event(monitor, raw);
	/* With the ring empty, no later event will carry the count. */
	if (!events->raw.count)
		queue_kernel_loss(events, spawns_events_lost(monitor->spawns), clock_now());
	events->raw.count = 0;

	bool any = events->queue.count > events->first;

	pthread_mutex_unlock(&monitor->lock);
	return any;
}

/* False while its names are still being looked up. */
static bool find_origin(struct events *events, struct queued *queued, uint64_t now)
{
	uint64_t slot = hash_mix((uintptr_t)queued->start, (uintptr_t)queued->stack) % ORIGINS_KEPT;
	struct known_origin *known = &events->origins[slot];
	uint64_t generation = location_generation();

	if (known->start != queued->start || known->stack != queued->stack ||
	    known->generation != generation) {
		bool pending = (queued->start && queued->start->pending) ||
			       (queued->stack && stack_is_pending(queued->stack));

		if (pending && now < queued->event.time_ns + NAME_WAIT_NS)
			return false;
		*known = (struct known_origin){ queued->start, queued->stack, generation,
						origin_of(queued->start, queued->stack) };
	}
	queued->event.origin = known->origin;
	return true;
}

size_t monitor_take_events(struct monitor *monitor, struct spawn_event *out, size_t most)
{
	struct events *events = monitor->events;
	uint64_t now = clock_now();
	size_t taken = 0;

	pthread_mutex_lock(&monitor->lock);
	while (taken < most && events->first < events->queue.count &&
	       find_origin(events, &events->queue.at[events->first], now))
		out[taken++] = events->queue.at[events->first++].event;
	pthread_mutex_unlock(&monitor->lock);
	return taken;
}

void monitor_want_events(struct monitor *monitor, bool on)
{
	/* What the last reader left would be followed by a gap that nothing marks. */
	pthread_mutex_lock(&monitor->lock);
	monitor->events->first = monitor->events->queue.count;
	pthread_mutex_unlock(&monitor->lock);
	if (monitor->spawns)
		spawns_want_events(monitor->spawns, on);
}
