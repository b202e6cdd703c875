/* Waits for a holder that has ended, or that a fork left behind. */
#include "model/detectors/facts.h"

#include "util/text.h"

struct orphaned {
	struct thread_facts waiter; /* the one that has waited longest */
	size_t waiters;
	pid_t holder_tid;
	char holder_name[64];
	struct process_facts parent; /* in which the holder lives on */
};

/* A holder may unlock and end while its waiter is read, but then the waiter soon wakes. */
static bool is_orphaned(const struct look *look, const struct wait_node *node)
{
	const struct wait *wait = &node->thread->wait;

	return wait->holder_gone && (!wait->probable || wait->forked_from) &&
	       node->thread->activity != ACTIVITY_IDLE &&
	       look_age(look, node->thread->since_ns) >= NS_PER_S;
}

/* Of the nodes from `first` to `end`, which are one process's. */
static void examine(struct look *look, struct wait_node *const *first, struct wait_node *const *end)
{
	const struct wait_node *oldest = NULL;
	struct orphaned figures = { 0 };

	for (struct wait_node *const *node = first; node < end; node++)
		if (is_orphaned(look, *node) &&
		    (!oldest || (*node)->thread->since_ns < oldest->thread->since_ns))
			oldest = *node;
	if (!oldest)
		return;
	for (struct wait_node *const *node = first; node < end; node++) {
		if (is_orphaned(look, (*node)->root)) {
			look_explain(look, *node);
			figures.waiters++;
		}
	}

	const struct wait *wait = &oldest->thread->wait;

	figures.waiter = facts_of_thread(look, oldest);
	figures.holder_tid = wait->holder_tid;
	text_copy(figures.holder_name, sizeof(figures.holder_name), wait->holder_name);
	if (wait->forked_from)
		figures.parent = facts_of_process(table_find_pid(look->table, wait->forked_from));
	figures.parent.pid = wait->forked_from;

	struct finding finding = finding_new(&orphaned_detector.type, &figures, sizeof(figures));

	finding.since_ns = oldest->thread->since_ns;
	for (struct wait_node *const *node = first; node < end; node++)
		if (is_orphaned(look, *node))
			look_blame(&finding, *node);
	look_blame_process(&finding, wait->forked_from);
	look_report(look, oldest->process, &finding);
	finding_free(&finding);
}

static void find_orphans(struct look *look)
{
	for (size_t first = 0, end; first < look->graph->busy; first = end) {
		end = look_end_of_process(look, first);
		examine(look, look->graph->nodes.at + first, look->graph->nodes.at + end);
	}
}

static void describe_orphaned(const void *data, struct finding_words *words)
{
	const struct orphaned *figures = data;
	const struct thread_facts *waiter = &figures->waiter;
	struct phrase what = phrase_awaited(waiter, true), line = phrase_in_line(waiter->caller);
	struct phrase holder =
		figures->holder_name[0] ? phrase_of(_("thread \"%s\""), figures->holder_name)
		: figures->holder_tid	? phrase_of(_("thread %d"), figures->holder_tid)
					: phrase_of("%s", _("a thread"));

	finding_say(&words->evidence, "%s", phrase_sentence(waiter).text);
	if (figures->parent.pid) {
		finding_say(&words->text, _("waits %s%s for %s that a fork left behind"),
			    TIME(waiter->waited_ns), line.text,
			    waiter->kind == WAIT_JOIN ? _("a thread") : what.text);
		finding_say(&words->evidence,
			    _("That depends on %s of the parent, %s, and a fork copies only the "
			      "thread that calls it."),
			    holder.text, phrase_process(&figures->parent).text);
	} else {
		finding_say(&words->text, _("waits %s%s for %s whose holder has ended"),
			    TIME(waiter->waited_ns), line.text, what.text);
		finding_say(&words->evidence, _("Its holder, %s, ended without releasing it."),
			    holder.text);
	}
	if (figures->waiters > 1)
		finding_say(&words->evidence, _("Threads held up in all: %s."),
			    COUNT(figures->waiters));
	finding_say(&words->remedy, "%s", _("It will not end by itself: restart it."));
	finding_say(
		&words->remedy, "%s",
		figures->parent.pid
			? _("Fork before any thread is started, or take the lock around the fork "
			    "and release it on both sides, as with pthread_atfork.")
			: _("Release the lock on every way out of the thread, errors included."));
}

const struct detector orphaned_detector = {
	{ FINDING_ORPHANED, FINDING_FROM_WAITS, describe_orphaned }, find_orphans, NS_PER_S
};
