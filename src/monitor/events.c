#include "monitor/events.h"

#include <string.h>

#include "monitor/creations.h"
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

typedef VEC(struct abi_event) raw_vec;

struct events {
	const struct parts *parts;
	struct processes *processes;

	/* Those of the latest drains, and those before, whose stacks are with the reader. */
	raw_vec fresh, held;
	uint64_t mark;	      /* of the reader's queue, when `held` was filled */
	bool marked_twice;    /* the stacks of a process that has gone are posted a second time */
	uint32_t kernel_lost; /* as much of the kernel's count as has been queued */

	VEC(struct queued) queue;
	size_t first;
	struct known_origin origins[ORIGINS_KEPT];
};

struct events *events_new(const struct parts *parts, struct processes *processes)
{
	struct events *events = xcalloc(1, sizeof(*events));

	events->parts = parts;
	events->processes = processes;
	return events;
}

void events_free(struct events *events)
{
	vec_free(&events->fresh);
	vec_free(&events->held);
	vec_free(&events->queue);
	free(events);
}

void events_take_raw(struct events *events, const struct abi_event *event)
{
	vec_push(&events->fresh, *event);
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

static void queue_event(struct events *events, const struct abi_event *raw)
{
	const struct tracked *tracked = processes_find(events->processes, &raw->process);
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
	if (tracked && tracked->out_of_scope)
		return;
	if (events->queue.count - events->first < MOST_QUEUED)
		vec_push(&events->queue, queued);
	else
		queue_loss(events, 1, raw->time_ns);
}

static void queue_all(struct events *events, raw_vec *raws)
{
	if (events->first && events->first >= events->queue.count / 2) {
		events->queue.count -= events->first;
		memmove(events->queue.at, events->queue.at + events->first,
			events->queue.count * sizeof(*events->queue.at));
		events->first = 0;
	}
	vec_each(raw, raws)
		queue_event(events, raw);
	raws->count = 0;
}

bool events_publish(struct events *events, bool stacks_pending)
{
	struct jobs *reads = events->parts->reads;
	struct probe *probe = events->parts->probe;
	bool ring_was_empty = events_oldest_held(events) == NEVER;

	if (stacks_pending && jobs_have_passed(reads, events->mark) && !events->marked_twice) {
		events->mark = jobs_mark(reads);
		events->marked_twice = true;
	}
	if (!stacks_pending || jobs_have_passed(reads, events->mark))
		queue_all(events, &events->held);
	if (!stacks_pending) {
		queue_all(events, &events->fresh);
	} else if (!events->held.count) {
		raw_vec empty = events->held;

		events->held = events->fresh;
		events->fresh = empty;
		events->mark = jobs_mark(reads);
		events->marked_twice = false;
	}
	/* No later event will carry the count then. */
	if (ring_was_empty)
		queue_kernel_loss(events, probe->ops->totals(probe).events_lost,
				  events->parts->now());
	return events->queue.count > events->first;
}

uint64_t events_oldest_held(const struct events *events)
{
	const raw_vec *oldest = events->held.count ? &events->held : &events->fresh;

	return oldest->count ? oldest->at->time_ns - MAX(oldest->at->latency_ns, 0) : NEVER;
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

size_t events_take(struct events *events, struct spawn_event *out, size_t most)
{
	uint64_t now = events->parts->now();
	size_t taken = 0;

	while (taken < most && events->first < events->queue.count &&
	       find_origin(events, &events->queue.at[events->first], now))
		out[taken++] = events->queue.at[events->first++].event;
	return taken;
}

void events_want(struct events *events, bool on)
{
	struct probe *probe = events->parts->probe;

	/* What the last reader left would be followed by a gap that nothing marks. */
	events->first = events->queue.count;
	if (probe->with_bpf)
		probe->ops->want_events(probe, on);
}
