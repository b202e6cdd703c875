#include "monitor/ticks.h"

#include <math.h>

#include "util/clock.h"

_Static_assert((int)CONSUMERS <= (int)THREAD_SLOTS, "each consumer has a slot in each thread");

enum {
	COSTS_KEPT = 5,
	LATE_TICKS = 4, /* this far behind, ticks are made up for; further, they are missed */
	MOST_WEIGHT = 600,
	SLOW_TICKS = 10, /* parked stacks and notes are read at the first of so many */
};

struct ticks {
	struct tick_order order;
	struct details *details;
	struct sampling *consumers[CONSUMERS];
	unsigned int news;
	bool sampler_loaded;

	uint64_t slot_ns; /* where the interval of the next tick starts */
	uint64_t due_ns;
	uint64_t number, random;
	uint64_t weight; /* how many intervals a tick stands for */
	uint64_t costs_ns[COSTS_KEPT];
	uint32_t parked_weight;

	/* The tick that is with the reader. */
	bool posted;
	struct tick_slot slot;
	uint64_t serials[CONSUMERS]; /* of those that it is for; else 0 */
};

struct ticks *ticks_new(const struct parts *parts, struct processes *processes,
			struct inspector *inspector, struct details *details)
{
	struct ticks *ticks = xcalloc(1, sizeof(*ticks));

	ticks->order = (struct tick_order){
		.parts = parts, .processes = processes, .inspector = inspector, .context = ticks
	};
	ticks->details = details;
	ticks->random = parts->now();
	ticks->weight = 1;
	return ticks;
}

void ticks_free(struct ticks *ticks)
{
	for (int i = 0; i < CONSUMERS; i++)
		sampling_free(ticks->consumers[i]);
	free(ticks);
}

/* A process that is forked for a moment is met by no listing. */
static bool wants_forks(const struct sampling *sampling)
{
	return sampling && !sampling->focus.process_id;
}

void ticks_set(struct ticks *ticks, enum consumer consumer, const struct focus *focus,
	       uint64_t duration_ns)
{
	const struct parts *parts = ticks->order.parts;
	struct sampling *before = ticks->consumers[consumer];

	ticks->consumers[consumer] =
		focus ? sampling_new(parts, ticks->order.processes, ticks->details, consumer, focus,
				     duration_ns)
		      : NULL;
	sampling_free(before);
	if (parts->probe->exact)
		parts->probe->ops->want_forks(
			parts->probe, wants_forks(ticks->consumers[CONSUMER_LIVE]) ||
					      wants_forks(ticks->consumers[CONSUMER_RECORDING]));
}

struct sampling *ticks_sampling(const struct ticks *ticks, enum consumer consumer)
{
	return ticks->consumers[consumer];
}

bool ticks_cover(const struct ticks *ticks, const struct tracked *tracked)
{
	for (int i = 0; i < CONSUMERS; i++)
		if (sampling_covers(ticks->consumers[i], tracked))
			return true;
	return false;
}

static bool is_unstarted(const struct sampling *sampling)
{
	return sampling_is_open(sampling) && !sampling->started_ns;
}

bool ticks_are_busy(const struct ticks *ticks)
{
	return ticks->posted;
}

unsigned int ticks_take_news(struct ticks *ticks)
{
	unsigned int news = ticks->news;

	ticks->news = 0;
	return news;
}

/* By the median cost, since first ticks also pay for opening files. */
static void fit_budget(struct ticks *ticks, uint64_t cost_ns)
{
	const struct monitor_options *options = ticks->order.parts->options;
	double allowed = options->budget_percent / 100 * (double)options->sample_interval_ns;
	uint64_t median = 0;

	ticks->costs_ns[ticks->number % COSTS_KEPT] = cost_ns;
	for (int i = 0; i < COSTS_KEPT; i++) {
		int at_least = 0;

		for (int j = 0; j < COSTS_KEPT; j++)
			at_least += ticks->costs_ns[j] >= ticks->costs_ns[i];
		if (at_least > COSTS_KEPT / 2)
			median = MAX(median, ticks->costs_ns[i]);
	}
	if (allowed > 0)
		ticks->weight = (uint64_t)MIN(MAX(ceil((double)median / allowed), 1), MOST_WEIGHT);
}

/*
 * Each tick falls at a random point of its interval, so that it cannot lock on to a timer in the
 * target, and every interval still has exactly one. Returns how many are missed.
 */
static uint64_t plan_next(struct ticks *ticks)
{
	const struct parts *parts = ticks->order.parts;
	uint64_t interval = parts->options->sample_interval_ns, length = ticks->weight * interval;
	uint64_t now = parts->now();

	ticks->slot_ns += ticks->slot.weight * interval;

	uint64_t behind = now > ticks->slot_ns ? (now - ticks->slot_ns) / length : 0;
	uint64_t missed = behind > LATE_TICKS ? behind - LATE_TICKS : 0;

	ticks->slot_ns += missed * length;
	ticks->due_ns = ticks->slot_ns + hash_mix(0, ++ticks->random) % length;
	return missed;
}

static void take_tick(void *context, const struct tick *tick)
{
	struct ticks *ticks = context;

	ticks->posted = false;
	if (tick)
		fit_budget(ticks, tick->cost_ns);

	uint64_t missed = plan_next(ticks) + !tick;

	for (int i = 0; i < CONSUMERS; i++) {
		struct sampling *sampling = ticks->consumers[i];

		if (!sampling || sampling->serial != ticks->serials[i])
			continue;
		if (!sampling->profile->command)
			ticks->news |= SOURCE_CHANGED;
		if (tick)
			sampling_count(sampling, tick, ticks->slot);
		sampling_note_pace(sampling,
				   ticks->weight * ticks->order.parts->options->sample_interval_ns,
				   missed);
	}
}

static void post(struct ticks *ticks, tick_done_fn *done, const struct tick *tick)
{
	ticks->posted = true;
	ticks->order.done = done;
	tick_post(&ticks->order, tick);
}

static void post_tick(struct ticks *ticks, uint64_t end_ns)
{
	const struct parts *parts = ticks->order.parts;
	bool slow = ++ticks->number % SLOW_TICKS == 1;
	struct tick tick = { .every_thread = true, .with_notes = slow };
	const struct tracked *tracked;

	ticks->slot.start_ns = ticks->slot_ns;
	ticks->slot.weight =
		MIN(ticks->weight,
		    (end_ns - ticks->slot_ns - 1) / parts->options->sample_interval_ns + 1);
	ticks->slot.parked_weight = ticks->parked_weight += ticks->slot.weight;
	if (slow)
		ticks->parked_weight = 0;
	for (int i = 0; i < CONSUMERS; i++)
		ticks->serials[i] =
			sampling_is_open(ticks->consumers[i]) ? ticks->consumers[i]->serial : 0;
	hash_each(tracked, processes_all(ticks->order.processes)) {
		if (!tracked_runs(parts, tracked) || tracked->forbidden ||
		    !ticks_cover(ticks, tracked))
			continue;
		vec_push(&tick.processes, threads_ask(tracked));
		tick.processes.at[tick.processes.count - 1].with_parked = slow;
	}
	post(ticks, take_tick, &tick);
}

static void take_sampler(void *context, UNUSED const struct tick *tick)
{
	struct ticks *ticks = context;

	ticks->posted = false;
	ticks->sampler_loaded = true;
}

/* A new consumer gets its first tick at once, unless that would take a recording out of step. */
static void start_consumers(struct ticks *ticks)
{
	const struct sampling *recording = ticks->consumers[CONSUMER_RECORDING];

	for (int i = 0; i < CONSUMERS; i++) {
		struct sampling *sampling = ticks->consumers[i];

		if (!is_unstarted(sampling))
			continue;
		if (wants_forks(sampling))
			processes_list(ticks->order.processes);
		if (sampling == recording || !sampling_is_open(recording)) {
			ticks->slot_ns = ticks->due_ns = ticks->order.parts->now();
			ticks->number = roundup(ticks->number, SLOW_TICKS);
			ticks->parked_weight = 0;
		}
		sampling_start(sampling, ticks->slot_ns);
	}
}

/* Returns whether any consumer still takes samples. */
static bool close_finished(struct ticks *ticks)
{
	bool open = false;

	for (int i = 0; i < CONSUMERS; i++) {
		struct sampling *sampling = ticks->consumers[i];

		if (!sampling_is_open(sampling))
			continue;
		sampling_advance(sampling, ticks->slot_ns);
		if (sampling->over && i == CONSUMER_RECORDING)
			ticks->news |= SOURCE_RECORDED;
		open |= !sampling->over;
	}
	return open;
}

uint64_t ticks_run(struct ticks *ticks)
{
	const struct sampling *recording = ticks->consumers[CONSUMER_RECORDING];

	if (ticks->posted || !close_finished(ticks))
		return NEVER;
	/* An empty tick loads the sampler, which would otherwise make the first ones late. */
	if (!ticks->sampler_loaded) {
		post(ticks, take_sampler, &(struct tick){ .every_thread = true });
		return NEVER;
	}
	start_consumers(ticks);

	uint64_t end_ns = sampling_is_open(recording) && recording->duration_ns
				  ? recording->started_ns + recording->duration_ns
				  : NEVER;

	if (ticks->order.parts->now() < MIN(ticks->due_ns, end_ns) || ticks->slot_ns >= end_ns)
		return MIN(ticks->due_ns, end_ns);
	post_tick(ticks, end_ns);
	return NEVER;
}

static void take_notes(void *context, const struct tick *tick)
{
	struct sampling *recording = ((struct ticks *)context)->consumers[CONSUMER_RECORDING];

	if (tick && recording)
		sampling_take_notes(recording, tick);
}

void ticks_annotate(struct ticks *ticks)
{
	struct tick_order order = ticks->order;
	struct tick tick = { .every_thread = true };
	const struct tracked *tracked;

	order.only_notes = true;
	order.done = take_notes;
	hash_each(tracked, processes_all(order.processes))
		if (tracked->threads)
			vec_push(&tick.processes, threads_ask(tracked));
	tick_post(&order, &tick);
}
