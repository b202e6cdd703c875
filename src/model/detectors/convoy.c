/* Threads that queue for one lock, and what the root of their chain is doing. */
#include "model/detectors/facts.h"

#include "util/text.h"

#define LASTING_NS (3 * NS_PER_S)
#define LONG_HOLD_NS (10 * NS_PER_S)

enum {
	FEWEST_WAITERS = 4,
	MOST_LINKS = 4,
};

/* The waiters of one lock at this look. */
struct queue {
	uint64_t key;
	VEC(const struct wait_node *) threads;
	const struct wait_node *oldest; /* NULL where all are parked */
	const struct process *process;	/* of the parked ones */
	const struct parked_group *largest;
	uint64_t count;
	uint64_t lasting;  /* those known to have waited for 3 s */
	uint64_t since_ns; /* of the longest wait */
	bool is_convoy;
};

struct history {
	struct streak streak;
	uint64_t first_parked_ns;
	pid_t holder;
	uint64_t holder_ns; /* when another took over; 0 if that was never seen */
};

struct convoy {
	struct thread_facts waiter;
	uint64_t count, processes, further; /* waiters, their processes, and those behind them */
	uint64_t age_ns;
	size_t links; /* from the holder to the root; 0 where no thread is known to hold it */
	struct thread_facts chain[MOST_LINKS]; /* the root is always the last */
	bool probable, circular;
	char holder_name[64];
};

static const struct memo_type history_type = { sizeof(struct history), LASTING_NS, NULL };

typedef VEC(struct queue *) queue_vec;

static struct queue *queue_for(struct hash *index, queue_vec *queues, uint64_t owner, uint64_t id)
{
	uint64_t key = hash_mix(hash_mix(0, owner), id);
	struct queue *queue = hash_get(index, key);

	if (!queue) {
		queue = xcalloc(1, sizeof(*queue));
		queue->key = key;
		hash_put(index, key, queue);
		vec_push(queues, queue);
	}
	return queue;
}

static void count_waiters(const struct look *look, struct queue *queue, uint64_t count,
			  uint64_t since_ns)
{
	queue->count += count;
	if (since_ns && (!queue->since_ns || since_ns < queue->since_ns))
		queue->since_ns = since_ns;
	/* Of a group, only the longest wait is known. */
	queue->lasting += look_age(look, since_ns) >= LASTING_NS;
}

static bool is_interpreter_lock(enum wait_kind kind)
{
	return kind == WAIT_GIL || kind == WAIT_GVL;
}

static void gather(const struct look *look, queue_vec *queues)
{
	struct hash index = { 0 };

	vec_each(each, &look->graph->nodes) {
		const struct wait_node *node = *each;
		const struct wait *wait = &node->thread->wait;
		uint64_t id = is_interpreter_lock(wait->kind) ? wait->kind : wait->id;

		if (node->thread->activity != ACTIVITY_LOCK || !id || look_is_explained(look, node))
			continue;

		struct queue *queue =
			queue_for(&index, queues, wait->shared ? 0 : node->process->id, id);

		vec_push(&queue->threads, node);
		count_waiters(look, queue, 1, node->thread->since_ns);
		if (!queue->oldest || queue->since_ns == node->thread->since_ns)
			queue->oldest = node;
	}
	vec_each(process, &look->table->processes) {
		if (!(*process)->alive || !(*process)->thread_list)
			continue;
		vec_each(group, &(*process)->thread_list->parked) {
			if (group->activity != ACTIVITY_LOCK || !group->wait_id)
				continue;

			struct queue *queue =
				queue_for(&index, queues, (*process)->id, group->wait_id);

			queue->process = *process;
			count_waiters(look, queue, group->count, group->since_ns);
			if (!queue->largest || group->count > queue->largest->count)
				queue->largest = group;
		}
	}
	hash_free(&index, NULL);
}

static bool is_long_held(const struct look *look, const struct queue *queue,
			 struct history *history)
{
	const struct wait *wait = queue->oldest ? &queue->oldest->thread->wait : NULL;
	pid_t holder = wait ? wait->holder_tid ?: wait->holder_pid : 0;

	if (holder && history->holder && holder != history->holder)
		history->holder_ns = look->now_ns;
	history->holder = holder ?: history->holder;
	return holder && look_age(look, MAX(queue->since_ns, history->holder_ns)) >= LONG_HOLD_NS;
}

static void judge(struct look *look, struct queue *queue)
{
	struct history *history = look_memo(look, &history_type, queue->key);

	queue->is_convoy = is_long_held(look, queue, history);
	/* Threads that take turns at an interpreter's lock have a detector of their own. */
	if (queue->count < FEWEST_WAITERS ||
	    (queue->oldest && is_interpreter_lock(queue->oldest->thread->wait.kind)))
		return;

	bool lasted = look_has_lasted(look, &history->streak);

	/* Parked groups may not be read at every look, and one reading shows nothing lasting. */
	if (!queue->oldest) {
		uint64_t parked_ns = queue->process->thread_list->parked_ns;

		history->first_parked_ns = history->first_parked_ns ?: parked_ns;
		lasted = lasted && parked_ns > history->first_parked_ns;
	}
	queue->is_convoy = queue->is_convoy || lasted || queue->lasting >= FEWEST_WAITERS;
	if (lasted && (!queue->since_ns || history->streak.first_ns < queue->since_ns))
		queue->since_ns = history->streak.first_ns;
}

/* The root, or the last before a guess at which thread of a process is waited for. */
static const struct wait_node *end_of_chain(const struct wait_node *node)
{
	const struct wait_node *start = node;

	while (node->next && (node != node->root || node == start) &&
	       (!node->probable || node->thread->wait.holder_tid)) {
		node = node->next;
		if (node == start)
			break;
	}
	return node;
}

static void follow_chain(const struct look *look, const struct wait_node *waiter,
			 struct convoy *figures)
{
	const struct wait_node *end = end_of_chain(waiter);

	if (end == waiter && (!waiter->next || !waiter->thread->wait.holder_tid))
		return;
	figures->probable = waiter->probable;
	figures->circular = end->in_cycle && end == end->root;
	for (const struct wait_node *node = waiter->next;; node = node->next) {
		if (node == end || figures->links < MOST_LINKS - 1)
			figures->chain[figures->links++] = facts_of_thread(look, node);
		if (node == end)
			return;
	}
}

static void report(struct look *look, const struct queue *queue)
{
	const struct wait_node *oldest = queue->oldest;
	struct convoy figures = { .count = queue->count,
				  .age_ns = look_age(look, queue->since_ns) };
	const struct process *previous = NULL;

	figures.waiter = oldest ? facts_of_thread(look, oldest)
				: facts_of_parked(look, queue->process, queue->largest);
	vec_each(node, &queue->threads) {
		figures.processes += (*node)->process != previous;
		figures.further += (*node)->behind;
		previous = (*node)->process;
		look_explain(look, *node);
	}
	if (oldest) {
		follow_chain(look, oldest, &figures);
		text_copy(figures.holder_name, sizeof(figures.holder_name),
			  oldest->thread->wait.holder_name);
	}

	struct finding finding = finding_new(&convoy_detector.type, &figures, sizeof(figures));

	finding.since_ns = queue->since_ns;
	look_blame_process(&finding, figures.waiter.other.pid);
	for (const struct wait_node *node = figures.links ? oldest->next : NULL; node;
	     node = node->next) {
		look_blame(&finding, node);
		if (node->process == oldest->process)
			look_explain(look, node);
		if (node->thread->tid == figures.chain[figures.links - 1].tid)
			break;
	}
	vec_each(node, &queue->threads)
		look_report(look, (*node)->process, &finding);
	if (queue->process)
		look_report(look, queue->process, &finding);
	finding_free(&finding);
}

static int longest_first(const void *left, const void *right)
{
	const struct queue *a = *(struct queue *const *)left, *b = *(struct queue *const *)right;

	return ORDER(b->count, a->count) ?: ORDER(a->key, b->key);
}

static void find_convoys(struct look *look)
{
	queue_vec queues = { 0 };

	gather(look, &queues);
	if (queues.count)
		qsort(queues.at, queues.count, sizeof(struct queue *), longest_first);
	vec_each(queue, &queues) {
		judge(look, *queue);
		if ((*queue)->is_convoy)
			report(look, *queue);
		vec_free(&(*queue)->threads);
		free(*queue);
	}
	vec_free(&queues);
}

static void describe_line(const struct convoy *figures, struct finding_words *words)
{
	const struct thread_facts *waiter = &figures->waiter;
	bool file = waiter->kind == WAIT_FILE_LOCK && waiter->object[0];
	struct phrase claim = phrase_of(
		P_("%s waits for %s", "%s queue for %s", figures->count), COUNT(figures->count),
		file ? text_basename(waiter->object) : phrase_awaited(waiter, true).text);

	if (!figures->links) {
		if (waiter->other.pid)
			finding_say(&words->text, _("%s, held by %s"), claim.text,
				    phrase_process(&waiter->other).text);
		else
			finding_say(&words->text, "%s%s", claim.text,
				    phrase_in_line(waiter->caller).text);
		return;
	}

	const struct thread_facts *root = &figures->chain[figures->links - 1];
	struct phrase doing = phrase_doing(root, true), line = phrase_in_line(root->caller);

	/* TRANSLATORS: "9 queue for a lock", a thread or process, "sleeps", and " in main:7". */
	if (root->process.pid != waiter->process.pid)
		finding_say(&words->text, _("%s; %s %s%s"), claim.text,
			    phrase_process(&root->process).text, doing.text, line.text);
	else if (figures->links > 1)
		finding_say(&words->text, _("%s; %s %s%s"), claim.text,
			    phrase_thread(root, true).text, doing.text, line.text);
	else
		finding_say(&words->text, _("%s; %s %s%s"), claim.text,
			    figures->probable ? _("its likely holder") : _("its holder"),
			    doing.text, line.text);
}

static void describe_holders(const struct convoy *figures, char **evidence)
{
	const struct thread_facts *waiter = &figures->waiter, *holder = figures->chain;

	if (!figures->links) {
		if (waiter->other.pid || figures->holder_name[0])
			finding_say(evidence, _("It is held by %s."),
				    waiter->other.pid ? phrase_process(&waiter->other).text
						      : figures->holder_name);
		else
			finding_say(evidence, "%s", _("Its holder is not known."));
		return;
	}
	finding_say(evidence,
		    figures->probable ? _("It is probably held by %s.") : _("It is held by %s."),
		    holder->process.pid == waiter->process.pid
			    ? phrase_thread(holder, true).text
			    : phrase_process(&holder->process).text);
	for (size_t i = 0; i < figures->links; i++)
		finding_say(evidence, "%s", phrase_sentence(&figures->chain[i]).text);
	if (figures->circular)
		finding_say(evidence, "%s",
			    _("The chain closes on itself, but a holder in it is inferred or a "
			      "wait in it has a time limit, so it is not a sure deadlock."));
}

/* The root of the chain holds a lock itself, and is not merely the peer of one that does. */
static bool root_was_left_holding(const struct convoy *figures)
{
	const struct thread_facts *root = &figures->chain[figures->links - 1];
	const struct thread_facts *before = figures->links > 1 ? root - 1 : &figures->waiter;

	return root->activity == ACTIVITY_IDLE && root->kind != WAIT_SLEEP &&
	       before->activity == ACTIVITY_LOCK;
}

static const char *remedy_for(const struct convoy *figures)
{
	const struct thread_facts *waiter = &figures->waiter;
	const struct thread_facts *root =
		figures->links ? &figures->chain[figures->links - 1] : NULL;

	if (figures->circular)
		return _("Take these locks in the same order everywhere, or release the first "
			 "before asking for the second.");
	if (root && root->activity == ACTIVITY_STOPPED)
		return _("Let the holder go on: send it SIGCONT, or detach its debugger.");
	if (waiter->kind == WAIT_FILE_LOCK &&
	    text_starts_with(text_basename(waiter->object), "sess_"))
		return _("Call session_write_close() as soon as the session has been read, or pass "
			 "read_and_close to session_start().");
	if (is_interpreter_lock(waiter->kind))
		return _("Make that native call release the interpreter's lock, or move it to a "
			 "process of its own.");
	if (root && root->kind == WAIT_CHILD)
		return _("The lock is held until that child ends: find out what keeps the child.");
	if (root && root_was_left_holding(figures))
		return _("The holder has gone back to waiting for work without releasing the lock: "
			 "release it on every way out, errors included.");
	if (root && !activity_is_runnable(root->activity))
		return _("Release the lock before that wait, so that the others need not sit "
			 "through it.");
	return _("Do less while holding the lock, or split it so that unrelated work takes "
		 "different ones.");
}

static void describe_convoy(const void *data, struct finding_words *words)
{
	const struct convoy *figures = data;
	const struct thread_facts *waiter = &figures->waiter;
	struct phrase what = phrase_awaited(waiter, false), place = phrase_in_place(waiter->caller);

	describe_line(figures, words);
	/* TRANSLATORS: the second is "goroutine" or the like, which stays in English. */
	if (!waiter->tid)
		finding_say(&words->evidence, _("%s %ss wait for %s%s."), COUNT(figures->count),
			    waiter->name, what.text, place.text);
	else if (figures->processes > 1)
		finding_say(&words->evidence, _("%s threads of %s processes wait for %s%s."),
			    COUNT(figures->count), COUNT(figures->processes), what.text,
			    place.text);
	else
		finding_say(&words->evidence,
			    P_("%s thread waits for %s%s.", "%s threads wait for %s%s.",
			       figures->count),
			    COUNT(figures->count), what.text, place.text);
	finding_say(&words->evidence, _("The queue has stood for at least %s."),
		    TIME(figures->age_ns));
	if (figures->further)
		finding_say(&words->evidence,
			    P_("%s more thread is queued behind them.",
			       "%s more threads are queued behind them.", figures->further),
			    COUNT(figures->further));
	describe_holders(figures, &words->evidence);
	finding_say(&words->remedy, "%s", remedy_for(figures));
}

const struct detector convoy_detector = { { FINDING_CONVOY, FINDING_FROM_WAITS, describe_convoy },
					  find_convoys,
					  2 * NS_PER_S };
