/* Waits without a time limit that form a cycle. */
#include "model/detectors/facts.h"

#define DOUBT_NS (3 * NS_PER_S)

enum {
	MOST_NAMED = 6,
	/* Where a waiter wakes to poll, so many looks in a row must agree. */
	LOOKS_WITH_POLLERS = 4,
	/* The GIL is polled 200 times a second. A thread that sleeps more often is at work. */
	MOST_POLLS_A_SECOND = 400,
};

struct deadlock {
	size_t members, behind, other_cycles;
	uint64_t age_ns; /* of the longest wait, since those of pollers cannot be dated */
	bool spans_processes, has_pipe;
	struct thread_facts named[MOST_NAMED];
};

/* One look's reading of a cycle. */
struct reading {
	uint64_t waits;	      /* a hash of who waits for what */
	uint64_t beginnings;  /* a hash of when each began to */
	uint64_t sleeps;      /* of all members */
	uint64_t formed_ns;   /* when the last member began to wait */
	uint64_t earliest_ns; /* when the first of the waits was read */
	size_t members;
};

struct suspicion {
	struct reading first, last;
	uint64_t first_ns, confirmed_ns;
	unsigned int looks;
};

static const struct memo_type suspicion_type = { sizeof(struct suspicion), 3 * NS_PER_S, NULL };

static bool is_same_lock(const struct wait_node *a, const struct wait_node *b)
{
	const struct wait *mine = &a->thread->wait, *theirs = &b->thread->wait;

	return a != b && mine->id && mine->id == theirs->id && mine->kind == theirs->kind &&
	       a->process == b->process && mine->holder_tid;
}

/* False for a cycle that cannot be real, or in which nobody has work to do. */
static bool read_cycle(const struct wait_node *root, struct reading *reading)
{
	const struct wait_node *node = root;
	bool at_work = false;

	*reading = (struct reading){ .earliest_ns = UINT64_MAX };
	do {
		const struct thread *thread = node->thread;

		/* A holder that waits for its own lock was read after it had let go. */
		if (is_same_lock(node, node->next))
			return false;
		reading->waits = hash_mix(hash_mix(reading->waits, thread->tid), thread->wait.id);
		reading->beginnings = hash_mix(reading->beginnings, thread->since_ns);
		reading->sleeps += thread->sleeps;
		reading->formed_ns = MAX(reading->formed_ns, thread->since_ns);
		reading->earliest_ns = MIN(reading->earliest_ns, thread->read_ns);
		reading->members++;
		at_work = at_work || thread->activity != ACTIVITY_IDLE;
	} while ((node = node->next) != root);
	return at_work;
}

/*
 * Waits that were read at different instants can form a cycle that never was. If no member has
 * run since before all were read, it is real. Members that poll prove it by lasting.
 */
static bool confirm(const struct look *look, struct suspicion *suspicion, const struct reading *now)
{
	const struct reading *first = &suspicion->first, *last = &suspicion->last;

	if (suspicion->confirmed_ns)
		return true;
	if (!suspicion->looks || now->beginnings != first->beginnings)
		*suspicion = (struct suspicion){ .first = *now, .first_ns = look->now_ns };

	uint64_t span_ns = look->now_ns - suspicion->first_ns;
	bool still = suspicion->looks && now->sleeps == last->sleeps &&
		     now->earliest_ns >= now->formed_ns;
	bool polls = suspicion->looks >= LOOKS_WITH_POLLERS - 1 && span_ns >= NS_PER_S &&
		     now->earliest_ns > suspicion->first_ns &&
		     (now->sleeps - first->sleeps) * NS_PER_S <=
			     MOST_POLLS_A_SECOND * now->members * span_ns;

	suspicion->last = *now;
	suspicion->looks++;
	if (still || polls)
		suspicion->confirmed_ns = look->now_ns;
	return suspicion->confirmed_ns;
}

static void report_cycle(struct look *look, const struct wait_node *root, uint64_t formed_ns,
			 size_t other_cycles)
{
	struct deadlock figures = { .other_cycles = other_cycles };
	const struct wait_node *node = root;

	do {
		enum wait_kind kind = node->thread->wait.kind;

		if (figures.members < MOST_NAMED)
			figures.named[figures.members] = facts_of_thread(look, node);
		figures.members++;
		figures.age_ns = MAX(figures.age_ns, look_age(look, node->thread->since_ns));
		figures.behind += node->behind;
		figures.spans_processes |= node->process != root->process;
		figures.has_pipe |=
			kind == WAIT_PIPE_WRITE || kind == WAIT_PIPE_READ || kind == WAIT_SEND;
	} while ((node = node->next) != root);

	struct finding finding = finding_new(&deadlock_detector.type, &figures, sizeof(figures));

	finding.since_ns = formed_ns;
	do
		look_blame(&finding, node);
	while ((node = node->next) != root);
	do
		look_report(look, node->process, &finding);
	while ((node = node->next) != root);
	finding_free(&finding);
}

struct cycle {
	const struct wait_node *root;
	uint64_t formed_ns;
};

static int by_process_and_age(const void *left, const void *right)
{
	const struct cycle *a = left, *b = right;

	return ORDER(a->root->process->id, b->root->process->id)
		       ?: ORDER(a->formed_ns, b->formed_ns);
}

static void find_deadlocks(struct look *look)
{
	VEC(struct cycle) cycles = { 0 };
	struct hash processes = { 0 }; /* that have a part in one of them */

	vec_each(each, &look->graph->nodes) {
		const struct wait_node *root = *each, *node = root;
		struct reading reading;

		if (root->root != root || !root->deadlocked || !read_cycle(root, &reading))
			continue;

		struct suspicion *suspicion = look_memo(look, &suspicion_type, reading.waits);

		if (confirm(look, suspicion, &reading))
			vec_push(&cycles, (struct cycle){ root, reading.formed_ns });
		else if (look_age(look, suspicion->first_ns) < DOUBT_NS)
			look->urgent = true;
		else
			continue;
		/* Also while it is in doubt, so that it is not called a convoy first. */
		do {
			look_explain(look, node);
			hash_put(&processes, node->process->id, (void *)node);
		} while ((node = node->next) != root);
	}
	/* A process's finding tells of its oldest cycle, and counts the others. */
	if (cycles.count)
		qsort(cycles.at, cycles.count, sizeof(*cycles.at), by_process_and_age);
	for (size_t i = 0, end = 0; i < cycles.count; i++) {
		while (end < cycles.count &&
		       cycles.at[end].root->process == cycles.at[i].root->process)
			end++;
		report_cycle(look, cycles.at[i].root, cycles.at[i].formed_ns, end - i - 1);
	}
	vec_each(node, &look->graph->nodes)
		if (look_is_explained(look, (*node)->root) &&
		    hash_get(&processes, (*node)->process->id))
			look_explain(look, *node);
	vec_free(&cycles);
	hash_free(&processes, NULL);
}

static struct phrase member_in_line(const struct deadlock *figures, size_t index)
{
	const struct thread_facts *facts = &figures->named[index];
	struct phrase who = figures->spans_processes ? phrase_process(&facts->process)
						     : phrase_thread(facts, true);

	return phrase_of("%s%s", who.text, phrase_in_line(facts->caller).text);
}

static void describe_deadlock(const void *data, struct finding_words *words)
{
	const struct deadlock *figures = data;
	size_t named = MIN(figures->members, MOST_NAMED);
	struct phrase line = member_in_line(figures, 0);
	bool joins = false;

	for (size_t i = 1; i < named; i++)
		line = phrase_of("%s, %s", line.text, member_in_line(figures, i).text);
	if (figures->behind)
		line = phrase_of(_("%s; %s behind"), line.text, COUNT(figures->behind));
	if (figures->age_ns >= NS_PER_S)
		finding_say(&words->text, _("deadlock, hung %s: %s"), TIME(figures->age_ns),
			    line.text);
	else
		finding_say(&words->text, _("deadlock: %s"), line.text);

	for (size_t i = 0; i < named; i++) {
		const struct thread_facts *facts = &figures->named[i];
		size_t next = (i + 1) % figures->members;
		struct phrase who = phrase_thread(facts, false),
			      what = phrase_awaited(facts, false);
		struct phrase place = phrase_in_place(facts->caller);

		joins = joins || facts->kind == WAIT_JOIN || facts->kind == WAIT_CHILD;
		if (figures->spans_processes && !facts->alone)
			who = phrase_of(_("%s of process %s"), who.text,
					phrase_process(&facts->process).text);
		if (wait_activity(facts->kind) != ACTIVITY_LOCK || next >= named)
			finding_say(&words->evidence, _("%s waits%s for %s."), who.text, place.text,
				    what.text);
		else if (next == i)
			finding_say(&words->evidence,
				    _("%s waits%s for %s, which it holds itself."), who.text,
				    place.text, what.text);
		else
			finding_say(&words->evidence, _("%s waits%s for %s, held by %s."), who.text,
				    place.text, what.text,
				    phrase_thread(&figures->named[next], true).text);
	}
	if (figures->members > named)
		finding_say(&words->evidence, _("The cycle has %s threads in all."),
			    COUNT(figures->members));
	if (figures->behind)
		finding_say(&words->evidence,
			    P_("%s more thread is queued behind them.",
			       "%s more threads are queued behind them.", figures->behind),
			    COUNT(figures->behind));
	if (figures->other_cycles)
		finding_say(&words->evidence,
			    P_("The process has %s more such cycle.",
			       "The process has %s more such cycles.", figures->other_cycles),
			    COUNT(figures->other_cycles));

	finding_say(&words->remedy, "%s", _("It will not end by itself: restart it."));
	if (figures->has_pipe)
		finding_say(
			&words->remedy, "%s",
			facts_remedy(
				figures->named[0].caller,
				&(struct remedies){
					N_("Read a child's output to its end before waiting for "
					   "it, and close its input first."),
					.python =
						N_("Call communicate() in place of wait(), so that "
						   "the child's output is read meanwhile.") }));
	else if (joins)
		finding_say(
			&words->remedy, "%s",
			_("Release the lock before waiting for a thread or child that needs it."));
	else if (figures->members == 1)
		finding_say(&words->remedy, "%s",
			    _("Do not take the lock again while it is held, or make it a recursive "
			      "one."));
	else
		finding_say(&words->remedy, "%s",
			    _("Take these locks in the same order everywhere, or release the first "
			      "before asking for the second."));
}

const struct detector deadlock_detector = {
	{ FINDING_DEADLOCK, FINDING_FROM_WAITS, describe_deadlock }, find_deadlocks, 2 * NS_PER_S
};
