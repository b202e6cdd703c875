/* Threads at work that have stayed in one call. */
#include "model/detectors/facts.h"

#include <string.h>

#include "model/detectors/at_work.h"
#include "model/origin.h"
#include "util/text.h"

#define STUCK_NS (10 * NS_PER_S)
#define STUCK_IN_D_NS (3 * NS_PER_S)

enum {
	MOST_NAMED = 3,
};

/* Threads of one process that wait for the same thing at the same line. */
struct group {
	uint64_t count, since_ns;
	const struct wait_node *oldest;	   /* or NULL, and then: */
	const struct parked_group *parked; /* these */
};

struct group_facts {
	uint64_t count;
	struct thread_facts oldest;
	/* What the process at the other end is doing; `behind.process.pid` is 0 if that is unknown.
	 */
	struct thread_facts behind;
	uint64_t behind_count;
	bool behind_idle, behind_stopped;
};

struct stuck_threads {
	uint64_t count;
	size_t groups;
	struct group_facts named[MOST_NAMED];
};

typedef VEC(struct group *) group_vec;

static bool is_stuck(struct look *look, const struct wait_node *node)
{
	const struct thread *thread = node->thread;
	uint64_t waited_ns = look_age(look, thread->since_ns);

	if (waited_ns < STUCK_IN_D_NS || activity_is_runnable(thread->activity) ||
	    thread->activity == ACTIVITY_STOPPED || look_is_explained(look, node))
		return false;
	return thread->state == 'D' || (waited_ns >= STUCK_NS && at_work_thread(look, node));
}

/* A group tells only its longest wait, and those at a lock are for `convoy`. */
static bool is_stuck_group(struct look *look, const struct process *process,
			   const struct parked_group *group)
{
	return look_age(look, group->since_ns) >= STUCK_NS && group->activity != ACTIVITY_IDLE &&
	       at_work_parked(look, group) &&
	       (group->activity != ACTIVITY_LOCK ||
		!look_has_reported(look, process, FINDING_CONVOY));
}

static void join_group(struct hash *index, group_vec *groups, uint64_t key, struct group member)
{
	struct group *group = hash_get(index, key);

	if (!group) {
		group = xmemdup(&member, sizeof(member));
		hash_put(index, key, group);
		vec_push(groups, group);
		return;
	}
	member.count += group->count;
	if (member.since_ns < group->since_ns)
		*group = member;
	group->count = member.count;
}

static uint64_t key_of(enum wait_kind kind, const struct stack *stack, const char *peer)
{
	const struct frame *caller = origin_nearest(stack);
	uint64_t key = hash_mix(hash_bytes(peer, strlen(peer)), kind);

	return caller ? hash_mix(hash_mix(key, (uintptr_t)caller->name), caller->line) : key;
}

static bool all_are(const struct process *process, enum activity activity)
{
	return process->activities[activity] == (int64_t)process->thread_list->threads.count;
}

static bool is_known_to_work(const struct thread *thread)
{
	return thread->activity != ACTIVITY_IDLE && thread->activity != ACTIVITY_UNKNOWN;
}

/* Describes the commonest wait of the working threads; their place only if they share it. */
static void find_commonest_wait(const struct look *look, const struct thread_list *list,
				struct group_facts *facts)
{
	uint64_t counts[WAIT_KIND_COUNT] = { 0 };
	const struct wait_node *chosen = NULL;

	vec_each(thread, &list->threads) {
		const struct wait_node *node = wait_graph_find(look->graph, thread->tid);

		if (node && is_known_to_work(thread) &&
		    ++counts[thread->wait.kind] > facts->behind_count) {
			facts->behind_count = counts[thread->wait.kind];
			chosen = node;
		}
	}
	if (!chosen)
		return;
	facts->behind = facts_of_thread(look, chosen);

	enum wait_kind kind = chosen->thread->wait.kind;
	uint64_t place = key_of(kind, chosen->thread->stack, "");

	vec_each(thread, &list->threads)
		if (facts->behind.caller && is_known_to_work(thread) && thread->wait.kind == kind &&
		    key_of(kind, thread->stack, "") != place)
			facts->behind.caller = NULL;
}

/* Says what the process at the other end does: the chain's root, or its commonest wait. */
static void look_behind(const struct look *look, const struct wait_node *waiter,
			struct group_facts *facts)
{
	const struct process *other = waiter->other;

	if (!other || !other->thread_list)
		return;
	facts->behind_idle = all_are(other, ACTIVITY_IDLE);
	facts->behind_stopped =
		other->activities[ACTIVITY_STOPPED] && all_are(other, ACTIVITY_STOPPED);
	if (!waiter->next || waiter->probable) {
		find_commonest_wait(look, other->thread_list, facts);
	} else if (waiter->root->thread->activity != ACTIVITY_UNKNOWN) {
		facts->behind_count = 1;
		facts->behind = facts_of_thread(look, waiter->root);
	}
}

static int gravest_first(const void *left, const void *right)
{
	const struct group *a = *(struct group *const *)left, *b = *(struct group *const *)right;

	return ORDER(b->count, a->count) ?: ORDER(a->since_ns, b->since_ns);
}

static void report(struct look *look, const struct process *process, group_vec *groups,
		   struct finding *blamed)
{
	struct stuck_threads figures = { .groups = groups->count };
	uint64_t since_ns = look->now_ns;

	qsort(groups->at, groups->count, sizeof(struct group *), gravest_first);
	for (size_t i = 0; i < groups->count; i++) {
		const struct group *group = groups->at[i];

		figures.count += group->count;
		since_ns = MIN(since_ns, group->since_ns);
		if (i >= MOST_NAMED)
			continue;

		struct group_facts *facts = &figures.named[i];

		facts->count = group->count;
		facts->oldest = group->oldest ? facts_of_thread(look, group->oldest)
					      : facts_of_parked(look, process, group->parked);
		if (group->oldest)
			look_behind(look, group->oldest, facts);
		look_blame_process(blamed, facts->oldest.other.pid);
	}

	struct finding finding = finding_new(&stuck_detector.type, &figures, sizeof(figures));

	finding.since_ns = since_ns;
	vec_each(tid, &blamed->tids)
		vec_push(&finding.tids, *tid);
	vec_each(pid, &blamed->pids)
		vec_push(&finding.pids, *pid);
	look_report(look, process, &finding);
	finding_free(&finding);
}

/* `servers` are the processes for whose replies stuck threads wait. */
static void examine(struct look *look, const struct process *process, const struct hash *servers)
{
	const struct thread_list *list = process->thread_list;
	struct finding blamed = { 0 };
	struct hash index = { 0 };
	group_vec groups = { 0 };
	bool busy = !all_are(process, ACTIVITY_IDLE);

	for (size_t i = 0; busy && i < list->threads.count; i++) {
		const struct thread *thread = &list->threads.at[i];
		const struct wait_node *node = thread->activity == ACTIVITY_IDLE
						       ? NULL
						       : wait_graph_find(look->graph, thread->tid);

		/* A database's wait for a row is told with the client's, which has the line. */
		if (!node || !is_stuck(look, node) ||
		    (thread->wait.kind == WAIT_LOCK && hash_get(servers, process->id) &&
		     !stack_has_managed(thread->stack)))
			continue;
		join_group(&index, &groups,
			   key_of(thread->wait.kind, thread->stack, thread->wait.peer),
			   (struct group){ 1, thread->since_ns, node, NULL });
		look_blame(&blamed, node);
	}
	vec_each(group, &list->parked)
		if (is_stuck_group(look, process, group))
			join_group(&index, &groups, key_of(group->kind, group->stack, ""),
				   (struct group){ group->count, group->since_ns, NULL, group });
	if (groups.count)
		report(look, process, &groups, &blamed);
	finding_free(&blamed);
	hash_free(&index, free);
	vec_free(&groups);
}

static void find_stuck(struct look *look)
{
	struct hash servers = { 0 };

	vec_each(node, &look->graph->nodes)
		if ((*node)->other && (*node)->thread->wait.kind == WAIT_REPLY &&
		    (*node)->thread->activity != ACTIVITY_IDLE && is_stuck(look, *node))
			hash_put(&servers, (*node)->other->id, *node);
	vec_each(process, &look->table->processes)
		if ((*process)->alive && (*process)->thread_list && !(*process)->own)
			examine(look, *process, &servers);
	hash_free(&servers, NULL);
}

/* "in getConnection", "connecting to 10.0.0.7:25" */
static struct phrase where_stuck(const struct thread_facts *facts)
{
	struct phrase other =
		facts->other.pid ? phrase_process(&facts->other) : phrase_of("%s", facts->peer);

	if (facts->state == 'D' && facts->call && facts->object[0])
		return phrase_of(_("in state D, %s of %s"), facts->call,
				 text_basename(facts->object));
	if (facts->state == 'D')
		return facts->call ? phrase_of(_("in state D, in %s"), facts->call)
				   : phrase_of("%s", _("in state D"));
	if (facts->kind == WAIT_CONNECT && facts->peer[0])
		return phrase_of(_("connecting to %s"), facts->peer);
	if (facts->kind == WAIT_REPLY && other.text[0])
		return phrase_of(_("reading from %s"), facts->peer[0] ? facts->peer : other.text);
	if ((facts->kind == WAIT_SEND || facts->kind == WAIT_PIPE_WRITE) && other.text[0])
		return phrase_of(_("writing to %s"), other.text);
	if (facts->callee && facts->kind != WAIT_FILE && facts->kind != WAIT_FILE_LOCK &&
	    frame_kind_is_managed(facts->callee->kind)) {
		struct phrase name = phrase_function(facts->callee);
		const char *dot = strrchr(name.text, '.');

		return phrase_of(_("in %s"), dot ? dot + 1 : name.text);
	}
	return phrase_of(_("waiting for %s"), phrase_awaited(facts, true).text);
}

static void describe_line(const struct stuck_threads *figures, struct finding_words *words)
{
	const struct group_facts *first = figures->named, *second = first + 1;
	const struct frame *caller = first->oldest.caller;
	struct phrase count = phrase_of(_("%s of %s"), COUNT(first->count), COUNT(figures->count));
	struct phrase line =
		phrase_of(P_("%s stuck %s %s", "%s stuck %s %s", first->count),
			  figures->groups > 1 ? count.text : COUNT(first->count),
			  TIME(first->oldest.waited_ns), where_stuck(&first->oldest).text);

	if (caller && origin_is_application(caller))
		line = phrase_of("%s,%s", line.text, phrase_in_line(caller).text);
	if (figures->groups > 1)
		line = phrase_of(P_("%s; %s waits for %s", "%s; %s wait for %s", second->count),
				 line.text, COUNT(second->count),
				 phrase_awaited(&second->oldest, true).text);
	else if (first->behind_stopped)
		line = phrase_of(_("%s; %s is stopped"), line.text,
				 phrase_process(&first->oldest.other).text);
	else if (first->oldest.other.pid && first->oldest.kind == WAIT_REPLY &&
		 first->oldest.peer[0])
		line = phrase_of(_("%s; the peer is %s"), line.text,
				 phrase_process(&first->oldest.other).text);
	finding_say(&words->text, "%s", line.text);
}

static void describe_group(const struct group_facts *group, bool with_peer, char **evidence)
{
	const struct thread_facts *oldest = &group->oldest, *behind = &group->behind;
	struct phrase what = phrase_awaited(oldest, false), place = phrase_in_place(oldest->caller);

	if (!oldest->tid)
		finding_say(evidence,
			    P_("%s %s waits for %s%s, and has for at least %s.",
			       "%s %ss wait for %s%s; the longest has for at least %s.",
			       group->count),
			    COUNT(group->count), oldest->name, what.text, place.text,
			    TIME(oldest->waited_ns));
	else if (group->count == 1)
		finding_say(evidence, "%s", phrase_sentence(oldest).text);
	else
		finding_say(
			evidence,
			_("%s threads wait for %s%s; the longest, \"%s\", has for at least %s."),
			COUNT(group->count), what.text, place.text, oldest->name,
			TIME(oldest->waited_ns));
	if (oldest->state == 'D')
		finding_say(evidence, "%s", _("That is an uninterruptible sleep (state D)."));
	if (!with_peer)
		return;
	if (group->behind_idle)
		finding_say(evidence, _("Every thread of %s is idle."),
			    phrase_process(&oldest->other).text);
	else if (group->behind_stopped)
		finding_say(evidence, _("Every thread of %s is stopped."),
			    phrase_process(&oldest->other).text);
	else if (group->behind_count > 1)
		finding_say(evidence, _("In %s, each of %s threads %s%s."),
			    phrase_process(&behind->process).text, COUNT(group->behind_count),
			    phrase_doing(behind, true).text, phrase_in_place(behind->caller).text);
	else if (group->behind_count && behind->alone)
		finding_say(evidence, "%s", phrase_sentence(behind).text);
	else if (group->behind_count)
		finding_say(evidence, _("In %s: %s"), phrase_process(&behind->process).text,
			    phrase_sentence(behind).text);
}

static void describe_stuck(const void *data, struct finding_words *words)
{
	const struct stuck_threads *figures = data;
	uint64_t rest = figures->count;

	describe_line(figures, words);
	for (size_t i = 0; i < MIN(figures->groups, MOST_NAMED); i++) {
		bool same_peer = i && figures->named[i].oldest.other.pid ==
					      figures->named[i - 1].oldest.other.pid;

		describe_group(&figures->named[i], !same_peer, &words->evidence);
		rest -= figures->named[i].count;
	}
	if (rest)
		finding_say(&words->evidence, _("Stuck elsewhere: %s."), COUNT(rest));
	finding_say(&words->remedy, "%s",
		    figures->named[0].behind_stopped
			    ? _("Let the peer go on: send it SIGCONT, detach its debugger, or thaw "
				"its container.")
			    : facts_remedy_for_wait(&figures->named[0].oldest));
}

const struct detector stuck_detector = { { FINDING_STUCK, FINDING_FROM_WAITS, describe_stuck },
					 find_stuck,
					 0 };
