#include "monitor/settle.h"

#include "util/clock.h"

#define TIDY_GAP_NS (3 * NS_PER_MS)

enum {
	/* A flood never lets the rings run dry. */
	DRAINS = 8,
};

enum goal {
	GOAL_NONE,
	GOAL_STACKS,
	GOAL_LOOK,
	GOAL_NAMES,
	GOAL_REFRESH,
	GOAL_PUBLISH,
	GOAL_TICKS,
	GOAL_NOTES,
};

/* Names come before the refresh, since findings quote them; that refresh may bring new stacks. */
static const enum goal plans[][10] = {
	[SETTLE_TABLE] = { GOAL_STACKS, GOAL_LOOK, GOAL_NAMES, GOAL_LOOK, GOAL_NAMES, GOAL_REFRESH,
			   GOAL_NAMES, GOAL_PUBLISH },
	[SETTLE_RECORDING] = { GOAL_TICKS, GOAL_NAMES, GOAL_NOTES },
};

struct settle {
	struct modules *modules;
	const enum goal *goal; /* the present one of a plan; or NULL */
	int turns;	       /* that it has had */
	uint64_t mark;
	bool impatient;

	bool tidy_posted, lacks_names;
	uint64_t tidyings, tidied_ns;
};

struct tidy_job {
	struct job job;
	struct settle *settle;
	const struct reader_ops *reader;
	bool all_named;
};

struct settle *settle_new(struct modules *modules)
{
	return xmemdup(&(struct settle){ .modules = modules }, sizeof(struct settle));
}

void settle_free(struct settle *settle)
{
	free(settle);
}

static void tidy(struct job *job, void *reader)
{
	struct tidy_job *asked = (struct tidy_job *)job;

	asked->all_named = asked->reader->tidy(reader);
}

static void take_tidied(struct job *job, bool ran)
{
	const struct tidy_job *asked = (struct tidy_job *)job;
	struct settle *settle = asked->settle;

	settle->tidy_posted = false;
	settle->lacks_names = ran && !asked->all_named;
	settle->tidyings++;
}

void settle_tidy(struct settle *settle)
{
	static const struct job_ops ops = { tidy, take_tidied, NULL };
	const struct parts *parts = settle->modules->parts;
	struct tidy_job job = { .job = { .ops = &ops }, .settle = settle, .reader = parts->reader };

	if (settle->tidy_posted || parts->now() < settle->tidied_ns + TIDY_GAP_NS)
		return;
	settle->tidy_posted = true;
	settle->tidied_ns = parts->now();
	jobs_post(parts->reads, xmemdup(&job, sizeof(job)));
}

bool settle_lacks_names(const struct settle *settle)
{
	return settle->lacks_names;
}

void settle_begin(struct settle *settle, enum settling what)
{
	settle->goal = plans[what];
	settle->turns = 0;
}

void settle_stop_waiting(struct settle *settle)
{
	settle->impatient = true;
}

bool settle_is_done(const struct settle *settle)
{
	return !settle->goal;
}

static bool has_stacks(struct settle *settle)
{
	struct modules *modules = settle->modules;

	if (!jobs_have_passed(modules->parts->reads, settle->turns ? settle->mark : 0))
		return false;
	modules->drained = false;
	modules_drain(modules);
	settle->mark = jobs_mark(modules->parts->reads);
	return ++settle->turns == DRAINS ||
	       (!modules->drained && !creations_are_pending(modules->creations));
}

/* The regular looks are recent enough, but for a command that shows nothing else. */
static bool has_look(struct settle *settle)
{
	const struct monitor_options *options = settle->modules->parts->options;
	struct looks *looks = settle->modules->looks;

	if (!settle->turns++) {
		settle->mark = options->thorough ? looks_judged(looks) + 1 : options->looks;
		if (options->thorough)
			looks_hurry(looks);
	}
	return settle->impatient || looks_judged(looks) >= settle->mark;
}

static bool has_names(struct settle *settle)
{
	/* One that is already posted may have been ahead of the latest stacks. */
	if (!settle->turns++)
		settle->mark = settle->tidyings + settle->tidy_posted + 1;
	if (settle->impatient || (settle->tidyings >= settle->mark && !settle->lacks_names))
		return true;
	settle_tidy(settle);
	return false;
}

static bool has_notes(struct settle *settle)
{
	struct modules *modules = settle->modules;

	if (!settle->turns++) {
		ticks_annotate(modules->ticks);
		settle->mark = jobs_mark(modules->parts->reads);
	}
	return jobs_have_passed(modules->parts->reads, settle->mark);
}

static bool has_ticks(struct settle *settle)
{
	const struct parts *parts = settle->modules->parts;

	if (!settle->turns++)
		settle->mark = jobs_mark(parts->reads);
	return jobs_have_passed(parts->reads, settle->mark);
}

enum settle_need settle_continue(struct settle *settle)
{
	static bool (*const is_met[])(struct settle * settle) = {
		[GOAL_STACKS] = has_stacks, [GOAL_LOOK] = has_look,   [GOAL_NAMES] = has_names,
		[GOAL_TICKS] = has_ticks,   [GOAL_NOTES] = has_notes,
	};

	while (settle->goal) {
		enum goal goal = *settle->goal;

		/* All that has a test is the reader's work. */
		if (is_met[goal] && !is_met[goal](settle))
			break;
		settle->turns = 0;
		settle->goal = settle->goal[1] ? settle->goal + 1 : NULL;
		if (goal == GOAL_REFRESH)
			return SETTLE_REFRESH;
		if (goal == GOAL_PUBLISH)
			return SETTLE_PUBLISH;
	}
	return SETTLE_NOTHING;
}
