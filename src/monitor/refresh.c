#include "monitor/refresh.h"

#include <assert.h>
#include <errno.h>
#include <malloc.h>

#include "monitor/sites.h"
#include "util/clock.h"

#define PATIENCE_NS (250 * NS_PER_MS)

enum {
	GATHERINGS = 3,	      /* a cgroup's use, then its path, then who else is in it */
	TRIM_AFTER_ROWS = 64, /* dropped at once: their memory lies amid the heap, which keeps it */
	TRIM_REFRESHES = 3,   /* since snapshots hold on to those rows a little longer */
};

enum stage {
	STAGE_NONE,
	STAGE_STACKS, /* counts are read; their stacks and the details of rows are awaited */
	STAGE_EVIDENCE,
};

struct refresh {
	struct refresh_steps steps;
	int listing_error;
	uint64_t begun; /* how many have been */
	int trims_left;

	enum stage stage;
	enum refresh_kind kind;
	uint64_t kept, deadline_ns;
	uint64_t reads_mark, lookups_mark;
	int rounds;
};

struct refresh *refresh_new(const struct refresh_steps *steps)
{
	return xmemdup(&(struct refresh){ .steps = *steps }, sizeof(struct refresh));
}

void refresh_free(struct refresh *refresh)
{
	free(refresh);
}

int refresh_listing_error(const struct refresh *refresh)
{
	return refresh->listing_error;
}

static void mark_jobs(struct refresh *refresh)
{
	const struct parts *parts = refresh->steps.parts;

	/* The first frame shows no counts, and would await mostly our own threads' stacks. */
	bool awaits_stacks = refresh->begun > 1 && creations_are_pending(refresh->steps.creations);

	refresh->reads_mark = awaits_stacks ? jobs_mark(parts->reads) : 0;
	refresh->lookups_mark = jobs_mark(parts->lookups);
}

/* Processes are listed before counts are read, so that those of one that has gone are final. */
void refresh_begin(struct refresh *refresh, enum refresh_kind kind, uint64_t kept)
{
	const struct refresh_steps *steps = &refresh->steps;
	const struct parts *parts = steps->parts;
	struct table *table = parts->table;

	assert(refresh->stage == STAGE_NONE);
	steps->drain(steps->context);
	refresh->listing_error = processes_list(steps->processes) ? 0 : errno;

	struct machine_limits machine = parts->probe->ops->read_machine(parts->probe, &table->load);

	table->time_ns = table->counted_ns = parts->now();
	headroom_begin(steps->headroom, &machine);
	counts_read(steps->counts, machine.tasks);
	sites_read(parts, steps->processes);
	steps->drain(steps->context);
	details_update(steps->details);

	refresh->begun++;
	refresh->stage = STAGE_STACKS;
	refresh->kind = kind;
	refresh->kept = kept;
	refresh->rounds = 0;
	refresh->deadline_ns =
		kind == REFRESH_FINAL
			? NEVER
			: table->time_ns + MIN(PATIENCE_NS, parts->options->refresh_ns);
	mark_jobs(refresh);
}

static void retire(struct refresh *refresh)
{
	const struct refresh_steps *steps = &refresh->steps;
	struct table *table = steps->parts->table;
	size_t before = processes_all(steps->processes)->count;

	processes_retire(steps->processes, refresh->kind == REFRESH_REGULAR, refresh->kept);
	if (before - processes_all(steps->processes)->count >= TRIM_AFTER_ROWS)
		refresh->trims_left = TRIM_REFRESHES;
	if (refresh->trims_left) {
		refresh->trims_left--;
		malloc_trim(0);
	}
	table->ended |= scope_is_finite(&steps->parts->options->scope) &&
			processes_none_listed(steps->processes) &&
			!processes_any_alive(steps->processes, false);
}

static void take_counts(struct refresh *refresh)
{
	const struct refresh_steps *steps = &refresh->steps;
	const struct table *table = steps->parts->table;

	sites_update(table);
	counts_describe_failures(table);
	retire(refresh);
	if (refresh->kind != REFRESH_BETWEEN || table->ended)
		counts_set_rates(steps->counts, refresh->kind == REFRESH_REGULAR);
	details_update(steps->details);
}

static bool is_waiting(const struct refresh *refresh)
{
	const struct parts *parts = refresh->steps.parts;

	return parts->now() < refresh->deadline_ns &&
	       (!jobs_have_passed(parts->lookups, refresh->lookups_mark) ||
		(refresh->reads_mark && !jobs_have_passed(parts->reads, refresh->reads_mark)));
}

uint64_t refresh_continue(struct refresh *refresh)
{
	const struct refresh_steps *steps = &refresh->steps;

	while (refresh->stage != STAGE_NONE && !is_waiting(refresh)) {
		uint64_t lookups = jobs_mark(steps->parts->lookups);

		if (refresh->stage == STAGE_STACKS) {
			/* The stacks of a process that has gone are posted a second time. */
			if (!refresh->rounds++ && creations_are_pending(steps->creations)) {
				mark_jobs(refresh);
				continue;
			}
			take_counts(refresh);
			refresh->stage = STAGE_EVIDENCE;
			refresh->reads_mark = refresh->rounds = 0;
		}
		headroom_gather(steps->headroom);
		refresh->lookups_mark = jobs_mark(steps->parts->lookups);
		if (refresh->lookups_mark == lookups || refresh->rounds++ == GATHERINGS) {
			details_update(steps->details);
			headroom_diagnose(steps->headroom);
			refresh->stage = STAGE_NONE;
		}
	}
	return refresh->stage == STAGE_NONE ? 0 : refresh->deadline_ns;
}
