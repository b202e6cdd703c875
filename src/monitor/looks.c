#include "monitor/looks.h"

#include "model/detector.h"
#include "util/clock.h"

#define BEAT_NS (250 * NS_PER_MS)
/* Looks fall just before refreshes, so that those show what is fresh. */
#define LEAD_NS (60 * NS_PER_MS)
/* How long the detectors wait for the lines, peers and names that a finding would quote. */
#define PATIENCE_NS (750 * NS_PER_MS)
#define NAMES_NS (25 * NS_PER_MS)

/*
 * Looks may use this share of a core, and save up for a burst. The first ones use the whole of it,
 * since every thread is new. The listing is made in any case, and a few threads are always read.
 */
#define SHARE_PERCENT 1.2
#define MOST_SAVED_NS (600 * (int64_t)NS_PER_MS)
#define LEAST_READING_NS (2 * (int64_t)NS_PER_MS)
/* Other jobs of the reader wait for a look, so a large one is made in slices. */
#define SLICE_NS (30 * (int64_t)NS_PER_MS)

enum {
	BEATS = 4, /* from one unhurried look to the next */
	/* Among so many processes, one that sleeps on is listed only at one look in so many. */
	CROWD = 256,
	DORMANT_LOOKS = 16,
	FIRST_LOOKS = 3, /* follow one another quickly, since a cycle must be seen twice */
};

struct looks {
	struct tick_order order;
	struct ticks *ticks;
	struct threads *threads;
	struct detectors *detectors;
	const char *failure;

	bool posted;
	bool awaits_names; /* the last look is in, and not yet judged */
	uint64_t due_ns;
	uint64_t unjudged_ns; /* when the oldest look that has not been judged came in; or 0 */
	uint64_t judged;

	int64_t saved_ns; /* negative when the listings alone cost more than the share */
	uint64_t credited_ns;
};

struct looks *looks_new(const struct parts *parts, struct processes *processes,
			struct inspector *inspector, struct ticks *ticks)
{
	struct looks *looks = xcalloc(1, sizeof(*looks));

	looks->order = (struct tick_order){
		.parts = parts, .processes = processes, .inspector = inspector, .context = looks
	};
	looks->ticks = ticks;
	looks->threads = threads_new(parts);
	looks->detectors = detectors_new();
	looks->saved_ns = MOST_SAVED_NS;
	looks->credited_ns = parts->now();
	return looks;
}

void looks_free(struct looks *looks)
{
	threads_free(looks->threads);
	detectors_free(looks->detectors);
	free(looks);
}

static bool is_unlimited(const struct monitor_options *options)
{
	return options->thorough || options->budget_percent <= 0;
}

static void account(struct looks *looks, uint64_t cost_ns)
{
	const struct parts *parts = looks->order.parts;
	double share = MIN(parts->options->budget_percent, SHARE_PERCENT) / 100;
	uint64_t now = parts->now();

	looks->saved_ns += (int64_t)(share * (double)(now - looks->credited_ns)) - (int64_t)cost_ns;
	looks->saved_ns = is_unlimited(parts->options)
				  ? MOST_SAVED_NS
				  : MAX(MIN(looks->saved_ns, MOST_SAVED_NS), -SLICE_NS);
	looks->credited_ns = now;
}

static struct thread_needs publish(struct looks *looks)
{
	struct thread_needs needs = { 0 };

	vec_each(row, &looks->order.parts->table->processes) {
		struct thread_needs own = threads_publish(looks->threads, (struct tracked *)*row);

		needs.look |= own.look && !(*row)->unreadable;
		needs.names |= own.names;
	}
	return needs;
}

void looks_publish_sampled(struct looks *looks)
{
	vec_each(row, &looks->order.parts->table->processes)
		if (ticks_cover(looks->ticks, (struct tracked *)*row))
			threads_publish(looks->threads, (struct tracked *)*row);
}

static void judge(struct looks *looks, uint64_t now_ns)
{
	struct table *table = looks->order.parts->table;
	uint64_t refreshed_ns = table->time_ns;

	/* A refresh may be under way, and its rates go by the table's time. */
	table->time_ns = now_ns;
	table->wall_ns = clock_to_wall(now_ns);

	bool eager = detectors_run(looks->detectors, table);

	table->time_ns = refreshed_ns;
	looks->unjudged_ns = 0;
	looks->judged++;
	eager = (eager || looks->judged < FIRST_LOOKS) && looks->saved_ns > SLICE_NS;

	uint64_t period = eager ? BEAT_NS : BEATS * BEAT_NS;
	uint64_t origin = table->started_ns - LEAD_NS;

	looks->due_ns = origin + ((now_ns + BEAT_NS / 4 - origin) / period + 1) * period;
}

/* A finding that would lack its line or its peer for a moment is held back for that moment. */
static void conclude(struct looks *looks, bool has_unread)
{
	uint64_t now = looks->order.parts->now(), before_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
	struct thread_needs needs = publish(looks);
	bool look_again = (needs.look || has_unread) && looks->saved_ns > 0;

	looks->unjudged_ns = looks->unjudged_ns ?: now;
	looks->awaits_names = false;
	if (now - looks->unjudged_ns >= PATIENCE_NS || (!look_again && !needs.names))
		judge(looks, now);
	else if (!look_again)
		looks->awaits_names = true;
	if (look_again || looks->awaits_names)
		looks->due_ns = look_again ? now : now + NAMES_NS;
	account(looks, clock_read(CLOCK_THREAD_CPUTIME_ID) - before_ns);
}

static void take_look(void *context, const struct tick *tick)
{
	struct looks *looks = context;

	looks->posted = false;
	if (tick) {
		looks->failure = tick->failure;
		account(looks, tick->cost_ns);
	}
	conclude(looks, tick ? tick->never_read : !jobs_have_given_up(looks->order.parts->reads));
}

/* Its CPU time, which each refresh reads, tells if it has run. */
static bool can_skip(const struct looks *looks, const struct tracked *tracked)
{
	const struct process *process = &tracked->process;

	return looks->order.parts->table->processes.count >= CROWD &&
	       !is_unlimited(looks->order.parts->options) && process->threads == 1 &&
	       process->activities[ACTIVITY_IDLE] == 1 && process->cpu_percent == 0 &&
	       tracked->ran_ns < process->looked_ns &&
	       (process->id + looks->judged) % DORMANT_LOOKS;
}

static void post_look(struct looks *looks)
{
	const struct parts *parts = looks->order.parts;
	struct tick tick = { .with_notes = parts->options->thorough };

	account(looks, 0);
	tick.budget_ns = parts->options->thorough
				 ? UINT64_MAX
				 : (uint64_t)MAX(MIN(looks->saved_ns, SLICE_NS), LEAST_READING_NS);
	vec_each(row, &parts->table->processes) {
		const struct tracked *tracked = (struct tracked *)*row;

		if (!parts->options->looks || !tracked_runs(parts, tracked) || (*row)->own ||
		    tracked->forbidden || ticks_cover(looks->ticks, tracked))
			continue;
		if (can_skip(looks, tracked)) {
			(*row)->looked_ns = parts->now();
			continue;
		}

		struct tick_process part = threads_ask(tracked);

		part.unreadable |= !parts->options->stacks;
		part.with_parked = true;
		vec_push(&tick.processes, part);
	}
	if (!tick.processes.count) {
		conclude(looks, false);
		return;
	}
	looks->posted = true;
	looks->order.done = take_look;
	tick_post(&looks->order, &tick);
}

uint64_t looks_run(struct looks *looks)
{
	const struct parts *parts = looks->order.parts;

	if (looks->posted)
		return NEVER;
	if (parts->now() >= looks->due_ns && looks->awaits_names)
		conclude(looks, false);
	else if (parts->now() >= looks->due_ns)
		post_look(looks);
	return looks->posted ? NEVER : looks->due_ns;
}

void looks_reset(struct looks *looks)
{
	detectors_free(looks->detectors);
	looks->detectors = detectors_new();
}

void looks_hurry(struct looks *looks)
{
	looks->due_ns = 0;
}

uint64_t looks_judged(const struct looks *looks)
{
	return looks->judged;
}

const char *looks_failure(const struct looks *looks)
{
	return looks->failure;
}
