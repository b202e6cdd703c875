/* Goroutines and the like that keep piling up from one line. */
#include "model/detectors/facts.h"

#include "model/growth.h"

static const struct growth_rule rule = { NS_PER_S, 10 * NS_PER_S, 64 * NS_PER_S, 50 };

/* Those of one process that one statement started. */
struct family {
	uint64_t count;
	const struct parked_group *largest;
};

struct trend_of_family {
	struct growth growth;
	struct rise rise;
};

struct parked_leak {
	struct rise rise;
	const struct frame *creator;
	struct thread_facts most;
};

static const struct memo_type trend_type = { sizeof(struct trend_of_family), 60 * NS_PER_S, NULL };

static void examine(struct look *look, const struct process *process, const struct family *family)
{
	const struct location *created_by = family->largest->created_by;
	struct trend_of_family *trend =
		look_memo(look, &trend_type, hash_mix(process->id, (uintptr_t)created_by));
	const struct rise *rise = &trend->rise;
	struct rise found;

	if (growth_add(&trend->growth, &rule, process->thread_list->parked_ns,
		       (int64_t)family->count) &&
	    growth_find(&trend->growth, &rule, &found))
		trend->rise = found;
	/* It stays a finding while they stay, until its last rise is a minute old. */
	if (!rise->to.time_ns || look_age(look, rise->to.time_ns) > trend_type.keep_ns ||
	    (int64_t)family->count < (rise->from.level + rise->to.level) / 2)
		return;

	struct parked_leak figures = { *rise, created_by->frames->at,
				       facts_of_parked(look, process, family->largest) };
	struct finding finding = finding_new(&parked_leak_detector.type, &figures, sizeof(figures));

	finding.since_ns = rise->from.time_ns;
	look_report(look, process, &finding);
	finding_free(&finding);
}

static void count_families(const struct thread_list *list, struct hash *families)
{
	vec_each(group, &list->parked) {
		/* A server has one for each client, and clients come as they please. */
		if (!group->created_by || group->kind == WAIT_REQUEST)
			continue;

		struct family *family = hash_get(families, (uintptr_t)group->created_by);

		if (!family) {
			family = xcalloc(1, sizeof(*family));
			hash_put(families, (uintptr_t)group->created_by, family);
		}
		family->count += group->count;
		if (!family->largest || group->count > family->largest->count)
			family->largest = group;
	}
}

static void find_leaks(struct look *look)
{
	vec_each(process, &look->table->processes) {
		struct hash families = { 0 };
		const struct family *family;

		if (!(*process)->alive || !(*process)->thread_list ||
		    !(*process)->thread_list->parked.count)
			continue;
		count_families((*process)->thread_list, &families);
		hash_each(family, &families)
			if (family->count > 1)
				examine(look, *process, family);
		hash_free(&families, free);
	}
}

static void describe_leak(const void *data, struct finding_words *words)
{
	const struct parked_leak *figures = data;
	const struct rise *rise = &figures->rise;
	const struct thread_facts *most = &figures->most;

	/* TRANSLATORS: the first is "goroutine" or the like, which stays in English. */
	finding_say(&words->text, _("%ss pile up: %s more in %s, started%s"), most->name,
		    COUNT(rise->to.level - rise->from.level),
		    TIME(rise->to.time_ns - rise->from.time_ns),
		    phrase_in_line(figures->creator).text);
	finding_say(&words->evidence, _("Those started%s rose steadily from %s to %s."),
		    phrase_in_place(figures->creator).text, COUNT(rise->from.level),
		    COUNT(rise->to.level));
	finding_say(&words->evidence, _("The commonest of them %s%s."),
		    phrase_doing(most, false).text, phrase_in_place(most->caller).text);
	finding_say(
		&words->remedy, "%s",
		facts_remedy(
			figures->creator,
			&(struct remedies){
				N_("Give that wait a way to end, or bound how many are started."),
				.go = N_("Give that wait a way to end, such as a select on the "
					 "context's Done channel, or bound how many are "
					 "started.") }));
}

const struct detector parked_leak_detector = { { FINDING_LEAK, FINDING_FROM_WAITS, describe_leak },
					       find_leaks,
					       0 };
