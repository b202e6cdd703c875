#include "monitor/threads.h"

#include <string.h>

#include "monitor/creations.h"
#include "util/clock.h"

#define STUCK_NS NS_PER_S
/* Locks and disks make a finding within seconds; other waits only after ten. */
#define SOON_SUSPECT_NS (700 * NS_PER_MS)
#define LATE_SUSPECT_NS (5 * NS_PER_S)
/* A thread that polls for a lock does less than this each time that it wakes. */
#define POLL_NS (200 * NS_PER_US)
/* The GIL is polled every 5 ms. A thread that wakes much more often is getting its lock. */
#define SHORTEST_POLL_GAP_NS (2500 * NS_PER_US)
/* The kernel adds to the CPU time of a running thread at each of its ticks, of up to 10 ms. */
#define CPU_SPAN_NS (500 * NS_PER_MS)

struct thread_state {
	struct thread_now now; /* first; its name and stack are owned */
	char *wait_text;       /* which its wait borrows */
	struct abi_thread listed;
	uint64_t listed_ns;
	uint64_t tick; /* the last that held it */
	uint64_t cpu_ns, cpu_read_ns;
	uint64_t busy_per_sleep_ns; /* between its last two listings */
	bool has_looped;	    /* it has been seen in an event loop's wait */
	bool birth_known;
	bool suspect;

	/* What the rules made of it. */
	struct idle_answer answer;
	uint64_t answered_version, answered_names;
	bool names_pending;
};

struct threads_of {
	struct hash by_tid;
	struct thread_list *parked; /* holds only those; or NULL */
	VEC(const char *) notes;
	VEC(pid_t) suspects; /* in order; some may have ended since */
	uint64_t ticks;
	bool changed; /* since its list was made */
	bool cooling; /* a thread of that list has used the CPU, so the figure must fall */
	bool names_pending;
};

struct threads {
	const struct parts *parts;
	struct idle_rules *rules;
};

struct threads *threads_new(const struct parts *parts)
{
	return xmemdup(&(struct threads){ parts, idle_rules_new(parts->options->idle_rules) },
		       sizeof(struct threads));
}

void threads_free(struct threads *threads)
{
	idle_rules_free(threads->rules);
	free(threads);
}

static void free_state(void *item)
{
	struct thread_state *state = item;

	if (!state)
		return;
	free((void *)state->now.thread.name);
	free((void *)state->now.thread.stack);
	free(state->wait_text);
	free(state);
}

void threads_forget(struct tracked *tracked)
{
	struct process *process = &tracked->process;

	thread_list_release(process->thread_list);
	process->thread_list = NULL;
	process->stuck = (struct stuck){ .count = -1 };
	memset(process->activities, 0, sizeof(process->activities));
	if (!tracked->threads)
		return;
	hash_free(&tracked->threads->by_tid, free_state);
	thread_list_release(tracked->threads->parked);
	vec_free(&tracked->threads->notes);
	vec_free(&tracked->threads->suspects);
	free(tracked->threads);
	tracked->threads = NULL;
}

const struct hash *threads_of(const struct tracked *tracked)
{
	static const struct hash none;

	return tracked->threads ? &tracked->threads->by_tid : &none;
}

static int by_id(const void *left, const void *right)
{
	return *(const pid_t *)left - *(const pid_t *)right;
}

struct tick_process threads_ask(const struct tracked *tracked)
{
	struct tick_process part = {
		.image = tracked_image(tracked),
		.unreadable = tracked->process.unreadable,
	};

	if (tracked->threads)
		vec_each(tid, &tracked->threads->suspects)
			vec_push(&part.suspects, *tid);
	return part;
}

static char state_letter(enum abi_status status)
{
	static const char letters[] = {
		[ABI_ON_CPU] = 'R',	     [ABI_QUEUED] = 'R',  [ABI_ASLEEP] = 'S',
		[ABI_UNINTERRUPTIBLE] = 'D', [ABI_STOPPED] = 'T', [ABI_TRACED] = 't',
		[ABI_FROZEN] = 'S',
	};

	return letters[status];
}

static enum activity activity_of(enum abi_status status, enum wait_kind kind)
{
	switch (status) {
	case ABI_ON_CPU:
		return ACTIVITY_CPU;
	case ABI_QUEUED:
		return ACTIVITY_QUEUED;
	case ABI_ASLEEP:
		return wait_activity(kind);
	case ABI_UNINTERRUPTIBLE:
		return kind ? wait_activity(kind) : ACTIVITY_IO;
	case ABI_STOPPED:
	case ABI_TRACED:
	case ABI_FROZEN:
		break;
	}
	return ACTIVITY_STOPPED;
}

static bool is_awake(const struct abi_thread *listed)
{
	return listed->status == ABI_ON_CPU || listed->status == ABI_QUEUED;
}

static size_t stack_bytes(const struct stack *stack)
{
	return sizeof(*stack) + stack->depth * sizeof(*stack->at);
}

static bool is_same_stack(const struct stack *a, const struct stack *b)
{
	return a && b && a->depth == b->depth && !memcmp(a->at, b->at, a->depth * sizeof(*a->at));
}

/*
 * Waiters for the GIL, and one of those at a HotSpot monitor, wake now and then only to sleep
 * again. Anything else that has run may have got what it waited for, so its wait starts anew.
 */
static bool has_only_polled(const struct thread_state *state, const struct thread_sample *sample,
			    uint64_t now_ns)
{
	const struct wait *before = &state->now.thread.wait;
	const struct wait *now = sample->news == THREAD_NEW ? &sample->reading->wait : NULL;
	uint64_t sleeps = sample->listed.sleeps - state->listed.sleeps;

	return now && wait_activity(now->kind) == ACTIVITY_LOCK && now->kind == before->kind &&
	       now->id == before->id && now->endless && (now->holder_tid || now->holder_gone) &&
	       now->holder_tid == before->holder_tid &&
	       sleeps <= 1 + (now_ns - state->listed_ns) / SHORTEST_POLL_GAP_NS &&
	       sample->listed.cpu_ns - state->listed.cpu_ns <= POLL_NS * sleeps;
}

static void date_wait(struct thread_state *state, const struct thread_sample *sample,
		      uint64_t now_ns)
{
	struct thread *thread = &state->now.thread;
	const struct abi_thread *listed = &sample->listed, *before = &state->listed;
	bool goes_on;

	if (!state->listed_ns || is_awake(listed) != is_awake(before))
		goes_on = false;
	else if (is_awake(listed))
		goes_on = listed->sleeps == before->sleeps &&
			  (sample->news != THREAD_NEW ||
			   is_same_stack(thread->stack, sample->reading->stack));
	else
		goes_on = listed->switches == before->switches ||
			  has_only_polled(state, sample, now_ns);
	/* One that polls may have been at it for long before it was first seen. */
	thread->dated &= listed->switches == before->switches;
	if (goes_on)
		return;
	thread->dated = !is_awake(listed) && listed->ran_ns;
	thread->since_ns = thread->dated ? MIN(listed->ran_ns, now_ns) : now_ns;
}

/*
 * Its last sleep ended between two listings. Of the time that it was busy between them, the part
 * that its wake-ups do not account for, at twice their earlier cost, is the present stretch.
 */
static void date_waking(struct thread_state *state, const struct abi_thread *listed,
			uint64_t now_ns)
{
	const struct abi_thread *before = &state->listed;
	struct thread *thread = &state->now.thread;
	uint64_t sleeps = listed->sleeps - before->sleeps;
	uint64_t busy = listed->cpu_ns - before->cpu_ns +
			(listed->queued_ns - MIN(listed->queued_ns, before->queued_ns));
	uint64_t earlier =
		sleeps && !state->busy_per_sleep_ns ? busy : 2 * sleeps * state->busy_per_sleep_ns;

	if (!is_awake(listed))
		thread->awake_ns = 0;
	else if (!state->listed_ns)
		thread->awake_ns = now_ns;
	else if (sleeps || !thread->awake_ns)
		thread->awake_ns =
			now_ns - MIN(busy - MIN(busy, earlier), now_ns - state->listed_ns);
	if (sleeps && state->listed_ns)
		state->busy_per_sleep_ns = MAX(busy / sleeps, 1);
}

static void take_reading(struct thread_state *state, const struct thread_reading *reading)
{
	struct thread *thread = &state->now.thread;

	state->now.version += reading->stack || reading->wait.kind != thread->wait.kind;
	thread->wait = reading->wait;
	wait_keep_text(&thread->wait, &state->wait_text);
	thread->read_ns = reading->read_ns;
	state->has_looped |= thread->wait.kind == WAIT_EVENTS;
	if (!reading->stack)
		return;
	thread->note = reading->note;
	if (!is_same_stack(thread->stack, reading->stack)) {
		free((void *)thread->stack);
		thread->stack = xmemdup(reading->stack, stack_bytes(reading->stack));
	}
	if (strcmp(thread->name, reading->name) != 0) {
		free((void *)thread->name);
		thread->name = xstrdup(reading->name);
	}
}

/* A thread that was waiting for work, and sleeps again, is taken to be back there until it is read.
 */
static void forget_reading(struct thread_state *state, const struct abi_thread *listed)
{
	struct thread *thread = &state->now.thread;

	if (state->answer.activity == ACTIVITY_IDLE && listed->status == ABI_ASLEEP)
		return;
	free((void *)thread->stack);
	thread->stack = NULL;
	thread->wait = (struct wait){ 0 };
	thread->note = NULL;
	state->now.version++;
}

static void take_sample(struct thread_state *state, const struct thread_sample *sample,
			uint64_t now_ns)
{
	const struct abi_thread *listed = &sample->listed;
	struct thread *thread = &state->now.thread;
	enum activity before = thread->activity;

	date_wait(state, sample, now_ns);
	date_waking(state, listed, now_ns);
	if (sample->news == THREAD_NEW || sample->news == THREAD_NEW_WAIT)
		take_reading(state, sample->reading);
	else if (sample->news == THREAD_UNREAD)
		forget_reading(state, listed);
	state->now.current = sample->news != THREAD_UNREAD && thread->stack;
	state->listed = *listed;
	state->listed_ns = now_ns;

	thread->state = state_letter(listed->status);
	thread->activity = activity_of(listed->status, thread->wait.kind);
	thread->cpu_ns = listed->cpu_ns;
	thread->queued_ns = listed->queued_ns;
	thread->sleeps = listed->sleeps;
	state->now.version += thread->activity != before;
}

static struct thread_state *state_for(struct threads_of *own, const struct abi_thread *listed)
{
	struct thread_state *state = hash_get(&own->by_tid, listed->tid);

	if (state && state->listed.start_ns == listed->start_ns)
		return state;
	state = xcalloc(1, sizeof(*state));
	state->now.version = 1;
	state->now.thread = (struct thread){
		.tid = (pid_t)listed->tid,
		.name = xstrndup(listed->comm, sizeof(listed->comm)),
		.cpu_percent = -1,
		.start_ns = listed->start_ns,
	};
	free_state(hash_put(&own->by_tid, listed->tid, state));
	return state;
}

static bool drop_if_gone(void *item, void *tick)
{
	if (((struct thread_state *)item)->tick == *(uint64_t *)tick)
		return false;
	free_state(item);
	return true;
}

static void take_parked(struct threads_of *own, const struct tick_process *part, uint64_t now_ns)
{
	if (!own->parked && !part->parked.count)
		return;
	thread_list_release(own->parked);
	own->parked = thread_list_new();
	own->parked->parked_ns = now_ns;
	vec_each(group, &part->parked)
		thread_list_add_parked(own->parked, group);
	own->changed = true;
}

void threads_take(struct tracked *tracked, const struct tick *tick, const struct tick_process *part)
{
	if (!tracked->threads)
		tracked->threads = xcalloc(1, sizeof(*tracked->threads));

	struct threads_of *own = tracked->threads;

	tracked->process.looked_ns = tick->time_ns;
	if (part->with_parked)
		take_parked(own, part, tick->time_ns);
	if (!tick->every_thread && part->notes.count > own->notes.count) {
		own->notes.count = 0;
		vec_each(note, &part->notes)
			vec_push(&own->notes, *note);
		own->changed = true;
	}
	if (part->unchanged)
		return;
	own->ticks++;
	own->changed = true;
	for (size_t i = part->first; i < part->first + part->count; i++) {
		struct thread_state *state = state_for(own, &tick->samples.at[i].listed);

		state->tick = own->ticks;
		take_sample(state, &tick->samples.at[i], tick->time_ns);
	}
	hash_remove_if(&own->by_tid, drop_if_gone, &own->ticks);
}

/* Rules go by the names of frames, so until those have come a wait cannot be told from idleness. */
static void classify(struct threads *threads, struct thread_state *state)
{
	const struct thread *thread = &state->now.thread;
	bool same = state->answered_version == state->now.version;

	if (same && (!state->names_pending || state->answered_names == location_generation()))
		return;
	state->answered_version = state->now.version;
	state->answered_names = location_generation();
	state->names_pending = thread->stack && stack_is_pending(thread->stack);
	state->answer = idle_classify(threads->rules,
				      &(struct idle_question){ thread->activity, thread->wait.kind,
							       thread->name, thread->stack });
	/* A suspect has been through the rules already, and now awaits only its lines. */
	if (state->names_pending && !state->suspect && thread->state == 'S' &&
	    (state->answer.activity == ACTIVITY_WAIT || state->answer.activity == ACTIVITY_IO))
		state->answer.activity = ACTIVITY_UNKNOWN;
}

static void measure_cpu(struct thread_state *state, uint64_t now_ns)
{
	struct thread *thread = &state->now.thread;

	if (state->cpu_read_ns && now_ns - state->cpu_read_ns < CPU_SPAN_NS)
		return;
	if (state->cpu_read_ns)
		thread->cpu_percent = 100.0 * (double)(thread->cpu_ns - state->cpu_ns) /
				      (double)(now_ns - state->cpu_read_ns);
	state->cpu_ns = thread->cpu_ns;
	state->cpu_read_ns = now_ns;
}

static void find_creator(const struct parts *parts, const struct tracked *tracked,
			 struct thread_state *state)
{
	struct thread *thread = &state->now.thread;
	struct abi_birth birth;

	/* While it has holds, the stack of this very creation may still be with the reader. */
	state->birth_known = !tracked->holds;
	if (thread->start_ns < parts->table->started_ns || !parts->probe->with_bpf ||
	    !parts->probe->ops->birth(parts->probe, state->listed.kernel_tid, &birth))
		return;

	const struct site *site = creations_site(tracked, birth.route, birth.ticket);

	thread->creator = (pid_t)birth.creator;
	thread->creator_stack = site ? site->stack : NULL;
}

static void make_list(struct threads *threads, struct tracked *tracked)
{
	struct process *process = &tracked->process;
	struct threads_of *own = tracked->threads;
	struct thread_list *list = thread_list_new();
	struct thread_state *state;

	own->changed = own->cooling = own->names_pending = false;
	memset(process->activities, 0, sizeof(process->activities));
	vec_reserve(&list->threads, own->by_tid.count);
	hash_each(state, &own->by_tid) {
		classify(threads, state);
		measure_cpu(state, process->looked_ns);
		if (!state->birth_known)
			find_creator(threads->parts, tracked, state);

		struct thread thread = state->now.thread;

		thread.activity = state->answer.activity;
		thread.wait.kind = state->answer.kind;
		thread_list_add(list, &thread);
		process->activities[thread.activity]++;
		own->cooling |= thread.cpu_percent != 0;
		own->names_pending |= state->names_pending;
	}
	for (size_t i = 0; own->parked && i < own->parked->parked.count; i++) {
		struct parked_group group = own->parked->parked.at[i];
		struct idle_answer answer = idle_classify(
			threads->rules, &(struct idle_question){ group.activity, group.kind,
								 group.name, group.stack });
		bool pending = stack_is_pending(group.stack);

		group.activity = pending ? ACTIVITY_UNKNOWN : answer.activity;
		group.kind = answer.kind;
		thread_list_add_parked(list, &group);
		list->parked_ns = own->parked->parked_ns;
		own->names_pending |= pending;
	}
	vec_each(note, &own->notes)
		vec_push(&list->notes, *note);
	thread_list_finish(list);
	thread_list_release(process->thread_list);
	process->thread_list = list;
}

static bool is_held_up(enum activity activity)
{
	return activity != ACTIVITY_UNKNOWN && activity != ACTIVITY_IDLE &&
	       !activity_is_runnable(activity);
}

/* Lines take DWARF and peers take a search, so only threads that may make a finding get them. */
static bool is_suspect(const struct parts *parts, const struct process *process,
		       const struct thread_state *state)
{
	const struct thread *thread = &state->now.thread;
	enum activity activity = state->answer.activity;
	uint64_t lasted = process->looked_ns - thread->since_ns;

	if (activity == ACTIVITY_IDLE || activity == ACTIVITY_UNKNOWN)
		return false;
	if (parts->options->thorough)
		return true;
	if (activity_is_runnable(activity))
		return process->activities[ACTIVITY_LOCK] ||
		       (state->has_looped &&
			process->looked_ns - thread->awake_ns >= SOON_SUSPECT_NS);
	if (process->activities[ACTIVITY_LOCK] || thread->state == 'D' || thread->wait.endless ||
	    activity == ACTIVITY_IO)
		return lasted >= SOON_SUSPECT_NS || process->activities[ACTIVITY_LOCK] > 1;
	return lasted >= LATE_SUSPECT_NS;
}

static void list_suspects(struct threads_of *own)
{
	const struct thread_state *state;

	own->suspects.count = 0;
	hash_each(state, &own->by_tid)
		if (state->suspect)
			vec_push(&own->suspects, state->now.thread.tid);
	if (own->suspects.count)
		qsort(own->suspects.at, own->suspects.count, sizeof(pid_t), by_id);
}

struct thread_needs threads_publish(struct threads *threads, struct tracked *tracked)
{
	struct process *process = &tracked->process;
	struct threads_of *own = tracked->threads;
	struct thread_needs needs = { 0 };
	struct thread_state *state;
	size_t suspects = 0;
	bool new_suspect = false;

	if (!own)
		return needs;
	if (own->changed || own->cooling || own->names_pending)
		make_list(threads, tracked);
	process->stuck = (struct stuck){ 0 };
	hash_each(state, &own->by_tid) {
		const struct thread *thread = &state->now.thread;
		bool suspect = is_suspect(threads->parts, process, state);

		needs.look |= suspect && !state->suspect && !activity_is_runnable(thread->activity);
		needs.names |= state->names_pending && state->answer.activity != ACTIVITY_IDLE &&
			       !activity_is_runnable(thread->activity);
		suspects += suspect;
		new_suspect |= suspect && !state->suspect;
		state->suspect = suspect;
		if (!is_held_up(state->answer.activity) ||
		    process->looked_ns - thread->since_ns < STUCK_NS)
			continue;
		process->stuck.count++;
		process->stuck.since_ns = MIN(process->stuck.since_ns ?: NEVER, thread->since_ns);
	}
	if (new_suspect || suspects != own->suspects.count)
		list_suspects(own);
	if (!process->stuck.count && process->activities[ACTIVITY_UNKNOWN])
		process->stuck.count = -1;
	return needs;
}
