/* An event loop that one handler keeps busy, so that nothing else is served. */
#include "model/detectors/facts.h"

#include <time.h>

#include "model/detectors/loops.h"
#include "model/origin.h"
#include "model/pattern.h"

#define STALL_NS (2 * NS_PER_S)
#define SUSPECT_NS (250 * NS_PER_MS)
/* How long a handler can have run before the first look that suspects it. */
#define UNSEEN_NS (NS_PER_S + SUSPECT_NS)
#define REMEMBERED_NS (60 * NS_PER_S)
/* A thread that has hardly run was kept from its loop by the scheduler, not by a handler. */
#define LEAST_CPU_NS (100 * NS_PER_MS)

enum {
	FEWEST_LOOKS = 3,
	MOST_CALLS = 128,
	/* A loop that is merely busy shares its dispatch between looks, and no more. */
	FEWEST_SHARED = 3,
};

/* A run of looks that found a thread awake under the same calls. */
struct episode {
	uint64_t awake_ns, start_ns, first_cpu_ns;
	unsigned int looks;
	bool counted;
	uint32_t depth;
	const struct location *calls[MOST_CALLS]; /* inside the loop, outermost first */
};

struct stalls {
	uint64_t count, first_ns;
	uint64_t start_ns, end_ns, longest_ns; /* the first two of the latest */
	uint64_t wall_ns, span_ns, ago_ns;
	const struct frame *handler, *inner;
	struct thread_facts thread;
};

static const struct memo_type episode_type = { sizeof(struct episode), STALL_NS, NULL };
static const struct memo_type stalls_type = { sizeof(struct stalls), REMEMBERED_NS, NULL };

static const struct frame *function_of(const struct location *location)
{
	const struct frame_list *frames = location->frames;

	return &frames->at[frames->count - 1];
}

static bool is_poll(const struct location *location)
{
	return pattern_any_fits(PATTERNS("epoll_*wait*", "do_epoll_*wait", "poll", "__poll",
					 "ppoll", "*Selector.select"),
				function_of(location)->name);
}

/* Kernel frames, and an interpreter's own, come and go under a handler. */
static uint32_t list_calls(const struct stack *stack, uint32_t inside,
			   const struct location **calls)
{
	bool managed = false;
	uint32_t count = 0;

	for (uint32_t i = 0; i < inside; i++)
		managed = managed || frame_kind_is_managed(function_of(stack->at[i])->kind);
	for (uint32_t i = inside; i-- && count < MOST_CALLS;) {
		enum frame_kind kind = function_of(stack->at[i])->kind;

		if (is_poll(stack->at[i]))
			return 0;
		if (managed ? frame_kind_is_managed(kind) : kind != FRAME_KERNEL)
			calls[count++] = stack->at[i];
	}
	return count;
}

/* Keeps the calls that this look shares with the earlier ones. */
static void narrow(struct episode *episode, const struct location **calls, uint32_t count)
{
	uint32_t shared = 0;

	while (shared < MIN(count, episode->depth) &&
	       function_of(calls[shared])->name == function_of(episode->calls[shared])->name)
		shared++;
	episode->depth = shared;
}

static bool is_one_handler(const struct episode *episode)
{
	return episode->depth >= FEWEST_SHARED ||
	       (episode->depth && frame_kind_is_managed(function_of(episode->calls[0])->kind) &&
		origin_is_application(function_of(episode->calls[episode->depth - 1])));
}

static void follow(struct episode *episode, const struct thread *thread, uint32_t inside,
		   uint64_t now_ns)
{
	const struct location *calls[MOST_CALLS];
	uint32_t count = list_calls(thread->stack, inside, calls);
	bool same_waking = episode->looks && episode->awake_ns == thread->awake_ns;

	if (same_waking) {
		narrow(episode, calls, count);
		episode->looks++;
		if (is_one_handler(episode))
			return;
	}
	/* Where it has been back in its loop without sleeping, the handler began about now. */
	*episode = (struct episode){ .awake_ns = thread->awake_ns,
				     .start_ns = same_waking ? now_ns
							     : MAX(thread->awake_ns,
								   now_ns - MIN(now_ns, UNSEEN_NS)),
				     .first_cpu_ns = thread->cpu_ns,
				     .looks = 1,
				     .depth = count };
	for (uint32_t i = 0; i < count; i++)
		episode->calls[i] = calls[i];
}

/* The application's innermost shared call; for Redis, the command. */
static void name_handler(const struct episode *episode, struct stalls *stalls)
{
	struct stack *shared =
		xcalloc(1, sizeof(*shared) + episode->depth * sizeof(const struct location *));

	shared->depth = episode->depth;
	for (uint32_t i = 0; i < episode->depth; i++)
		shared->at[episode->depth - 1 - i] = episode->calls[i];
	stalls->handler = stalls->inner = origin_nearest(shared);
	for (uint32_t i = 0; i < episode->depth; i++) {
		const struct frame *frame = function_of(episode->calls[i]);

		if (frame->kind == FRAME_NATIVE && pattern_fits("*Command", frame->name) &&
		    !pattern_fits("process*", frame->name)) {
			stalls->handler = frame;
			break;
		}
	}
	free(shared);
}

static void watch(struct look *look, const struct wait_node *node)
{
	const struct thread *thread = node->thread;
	struct loop loop = loops_find(look, thread->stack);

	if (!loop.found || loops_were_inherited(look, node))
		return;

	struct episode *episode = look_memo(look, &episode_type, thread->tid);

	follow(episode, thread, loop.inside, look->now_ns);

	uint64_t length_ns = look_age(look, episode->start_ns);

	/* A loop that never sleeps is looked at often only for a while after each waking. */
	if (look_age(look, thread->awake_ns) < 5 * STALL_NS && is_one_handler(episode))
		look->urgent = true;
	/* The last look of a stall falls up to a quarter of a second before its end. */
	if (length_ns < STALL_NS - SUSPECT_NS || episode->looks < FEWEST_LOOKS ||
	    !is_one_handler(episode) || thread->cpu_ns - episode->first_cpu_ns < LEAST_CPU_NS)
		return;

	struct stalls *stalls = look_memo(look, &stalls_type, node->process->id);

	stalls->count += !episode->counted;
	episode->counted = true;
	stalls->first_ns = stalls->first_ns ?: episode->start_ns;
	stalls->start_ns = episode->start_ns;
	stalls->end_ns = look->now_ns;
	stalls->longest_ns = MAX(stalls->longest_ns, length_ns);
	stalls->thread = facts_of_thread(look, node);
	name_handler(episode, stalls);
}

static void report(struct look *look, const struct process *process, struct stalls *stalls)
{
	stalls->wall_ns = clock_to_wall(stalls->start_ns);
	stalls->span_ns = look_age(look, stalls->first_ns);
	stalls->ago_ns = look_age(look, stalls->end_ns);

	struct finding finding = finding_new(&stall_detector.type, stalls, sizeof(*stalls));

	finding.since_ns = stalls->first_ns;
	vec_push(&finding.tids, stalls->thread.tid);
	look_report(look, process, &finding);
	finding_free(&finding);
}

static void find_stalls(struct look *look)
{
	vec_each(node, &look->graph->nodes)
		if (activity_is_runnable((*node)->thread->activity) &&
		    look_age(look, (*node)->thread->awake_ns) >= SUSPECT_NS)
			watch(look, *node);
	vec_each(process, &look->table->processes) {
		struct stalls *stalls = look_find_memo(look, &stalls_type, (*process)->id);

		if (stalls && (*process)->alive)
			report(look, *process, stalls);
	}
}

static const char *remedy_for(const struct frame *handler)
{
	static const struct remedies remedies = {
		N_("Move that work to a thread of its own, or cut it into pieces that return to "
		   "the loop."),
		.java = N_("Hand that work to an executor, and keep the event loop's threads for "
			   "I/O."),
		.python = N_("Run that work with loop.run_in_executor in a process pool, or cut it "
			     "into pieces that await."),
		.javascript = N_("Move that work to a worker thread (worker_threads), or cut it "
				 "into pieces with setImmediate."),
	};

	if (handler && pattern_fits("keysCommand", handler->name))
		return _("Use SCAN in place of KEYS. SLOWLOG GET names the client.");
	if (handler && handler->kind == FRAME_NATIVE && pattern_fits("*Command", handler->name))
		return _("Have that command work on fewer elements at a time. SLOWLOG GET names "
			 "its key and client.");
	return facts_remedy(handler, &remedies);
}

static void describe_stall(const void *data, struct finding_words *words)
{
	const struct stalls *stalls = data;
	struct phrase line =
		phrase_of(_("event loop stalled %s%s"), TIME(stalls->end_ns - stalls->start_ns),
			  phrase_in_line(stalls->handler).text);
	char when[16];

	strftime(when, sizeof(when), "%H:%M:%S",
		 localtime_r(&(time_t){ (time_t)(stalls->wall_ns / NS_PER_S) }, &(struct tm){ 0 }));
	line = stalls->ago_ns >= NS_PER_S
		       ? phrase_of(_("%s, %s ago"), line.text, TIME(stalls->ago_ns))
		       : phrase_of(_("%s, now"), line.text);
	if (stalls->count > 1)
		line = phrase_of(_("%s; %s times in %s"), line.text, COUNT(stalls->count),
				 TIME(stalls->span_ns));
	finding_say(&words->text, "%s", line.text);
	finding_say(&words->evidence,
		    _("%s runs an event loop. From %s it was seen neither asleep nor back in the "
		      "loop for %s, and was%s at every look."),
		    phrase_thread(&stalls->thread, false).text, when,
		    TIME(stalls->end_ns - stalls->start_ns),
		    stalls->handler ? phrase_in_place(stalls->handler).text
				    : _(" in the same calls"));
	if (stalls->inner && stalls->inner != stalls->handler)
		finding_say(&words->evidence, _("Under that it was%s."),
			    phrase_in_place(stalls->inner).text);
	if (stalls->count > 1)
		finding_say(&words->evidence,
			    _("That has happened %s times in %s; the longest took %s."),
			    COUNT(stalls->count), TIME(stalls->span_ns), TIME(stalls->longest_ns));
	finding_say(&words->remedy, "%s", remedy_for(stalls->handler));
}

const struct detector stall_detector = { { FINDING_STALL, FINDING_FROM_WAITS, describe_stall },
					 find_stalls,
					 0 };
