/* Threads that take turns at the GIL or the GVL, over all workers of a service. */
#include "model/detectors/facts.h"

#include "model/origin.h"
#include "model/pattern.h"

enum {
	FEWEST_WAITERS = 4,
	/* One thread behind another is how an interpreter works. */
	FEWEST_IN_A_WORKER = 2,
	MOST_FUNCTIONS = 8,
};

struct service {
	uint64_t id;
	VEC(const struct process *) workers;
	VEC(const struct wait_node *) holders;
	uint64_t waiting, busy;
	enum wait_kind kind;
};

struct contention {
	struct streak streak;
	double waiting, busy; /* sums over the looks, of which old ones count for less */
	struct hot_function {
		const struct frame *frame;
		double weight;
	} functions[MOST_FUNCTIONS];
};

struct gil_convoy {
	enum wait_kind kind;
	uint64_t waiting, workers, age_ns;
	double percent;
	const struct frame *hottest;
};

static const struct memo_type contention_type = { sizeof(struct contention), 3 * NS_PER_S, NULL };

static void free_service(void *item)
{
	struct service *service = item;

	vec_free(&service->workers);
	vec_free(&service->holders);
	free(service);
}

/*
 * WAIT_GIL or WAIT_GVL for a thread that waits for one, else WAIT_NONE. A waiter wakes every few
 * milliseconds, so on a busy machine it is mostly seen ready to run, and still in its wait.
 */
static enum wait_kind lock_awaited(const struct thread *thread)
{
	bool in_wait = false;

	if (thread->wait.kind == WAIT_GIL || thread->wait.kind == WAIT_GVL)
		return thread->wait.kind;
	for (uint32_t i = 0;
	     activity_is_runnable(thread->activity) && thread->stack && i < thread->stack->depth;
	     i++) {
		const struct frame_list *frames = thread->stack->at[i]->frames;
		const struct frame *function = &frames->at[frames->count - 1];

		if (frame_kind_is_managed(function->kind))
			return in_wait && function->kind == FRAME_PYTHON ? WAIT_GIL : WAIT_NONE;
		in_wait = in_wait || pattern_fits("*pthread_cond_timedwait*", function->name);
	}
	return WAIT_NONE;
}

static void count_worker(struct hash *services, struct wait_node *const *first,
			 struct wait_node *const *end)
{
	const struct process *process = (*first)->process;
	const struct wait_node *holder = NULL, *runner = NULL;
	uint64_t waiting = 0, running = 0, id = process->service ?: process->id;
	enum wait_kind kind = WAIT_NONE;

	for (struct wait_node *const *node = first; end - first > 1 && node < end; node++) {
		enum wait_kind awaited = lock_awaited((*node)->thread);

		if (awaited) {
			kind = awaited;
			holder = (*node)->next ?: holder;
			waiting++;
		} else if (activity_is_runnable((*node)->thread->activity)) {
			runner = *node;
			running++;
		}
	}
	if (!holder && running == 1)
		holder = runner;
	if (waiting < FEWEST_IN_A_WORKER)
		return;

	struct service *service = hash_get(services, id);

	if (!service) {
		service = xcalloc(1, sizeof(*service));
		service->id = id;
		hash_put(services, id, service);
	}
	vec_push(&service->workers, process);
	if (holder)
		vec_push(&service->holders, holder);
	service->waiting += waiting;
	service->busy += waiting + MAX(running, 1);
	service->kind = kind;
}

/* Keeps the heaviest few, by letting a new function take the place of the lightest. */
static void weigh(struct contention *contention, const struct frame *frame)
{
	struct hot_function *functions = contention->functions, *slot = functions;

	for (struct hot_function *each = functions; frame && each < functions + MOST_FUNCTIONS;
	     each++) {
		if (each->frame && each->frame->name == frame->name) {
			each->frame = frame;
			each->weight++;
			return;
		}
		slot = each->weight < slot->weight ? each : slot;
	}
	if (frame)
		*slot = (struct hot_function){ frame, 1 };
}

static void examine(struct look *look, const struct service *service)
{
	static const double kept = 0.9;
	struct contention *contention = look_memo(look, &contention_type, service->id);
	const struct hot_function *hottest = contention->functions;

	contention->waiting = kept * contention->waiting + (double)service->waiting;
	contention->busy = kept * contention->busy + (double)service->busy;
	vec_each(holder, &service->holders)
		weigh(contention, origin_nearest((*holder)->thread->stack));
	for (struct hot_function *each = contention->functions;
	     each < contention->functions + MOST_FUNCTIONS; each++)
		each->weight *= kept;
	for (size_t i = 1; i < MOST_FUNCTIONS; i++)
		hottest = contention->functions[i].weight > hottest->weight
				  ? &contention->functions[i]
				  : hottest;
	if (!look_has_lasted(look, &contention->streak))
		return;

	struct gil_convoy figures = {
		.kind = service->kind,
		.waiting = service->waiting,
		.workers = service->workers.count,
		.age_ns = look_age(look, contention->streak.first_ns),
		.percent = 100 * contention->waiting / contention->busy,
		.hottest = hottest->frame,
	};
	struct finding finding = finding_new(&gil_detector.type, &figures, sizeof(figures));

	finding.since_ns = contention->streak.first_ns;
	vec_each(holder, &service->holders)
		look_blame(&finding, *holder);
	vec_each(worker, &service->workers)
		look_blame_process(&finding, (*worker)->pid);
	vec_each(worker, &service->workers)
		look_report(look, *worker, &finding);
	finding_free(&finding);
}

static void find_contention(struct look *look)
{
	struct wait_node *const *nodes = look->graph->nodes.at;
	struct hash services = { 0 };
	struct service *service;

	for (size_t first = 0, end; first < look->graph->busy; first = end) {
		end = look_end_of_process(look, first);
		count_worker(&services, nodes + first, nodes + end);
	}
	hash_each(service, &services)
		if (service->waiting >= FEWEST_WAITERS)
			examine(look, service);
	hash_free(&services, free_service);
}

static void describe_contention(const void *data, struct finding_words *words)
{
	const struct gil_convoy *figures = data;
	const char *lock = figures->kind == WAIT_GIL ? "GIL" : "GVL";

	if (figures->hottest)
		finding_say(&words->text, _("%s queue for the %s, %.0f%% of their time; held%s"),
			    COUNT(figures->waiting), lock, figures->percent,
			    phrase_in_line(figures->hottest).text);
	else
		finding_say(&words->text, _("%s queue for the %s, %.0f%% of their time"),
			    COUNT(figures->waiting), lock, figures->percent);
	finding_say(&words->evidence,
		    P_("In %s process, threads that had code to run spent %.0f%% of their time "
		       "waiting for the %s, over at least %s.",
		       "In %s processes of the service, threads that had code to run spent %.0f%% "
		       "of their time waiting for the %s, over at least %s.",
		       figures->workers),
		    COUNT(figures->workers), figures->percent, lock, TIME(figures->age_ns));
	if (figures->hottest)
		finding_say(&words->evidence, _("Its holder was most often%s."),
			    phrase_in_place(figures->hottest).text);
	finding_say(&words->remedy, "%s",
		    figures->kind == WAIT_GIL
			    ? _("Only one thread of a process runs Python at a time: use more "
				"processes with fewer threads each (for gunicorn, raise --workers "
				"and lower --threads).")
			    : _("Only one thread of a process runs Ruby at a time: use more "
				"processes with fewer threads each (for Puma, raise workers and "
				"lower threads)."));
}

const struct detector gil_detector = { { FINDING_CONVOY, FINDING_FROM_WAITS, describe_contention },
				       find_contention,
				       2 * NS_PER_S };
