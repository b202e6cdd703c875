#include "monitor/threads.h"

#include <string.h>

#include "monitor/inspect.h"
#include "monitor/roster.h"
#include "util/intern.h"
#include "util/text.h"

enum {
	WALK_TRIES = 4,
	RENAME_TICKS = 64, /* a sleeper's name is read again once in so many */
	/*
	 * Beyond this many rows, threads are no longer told apart by id or by the numbers in a
	 * name.
	 */
	MOST_LABELLED_ROWS = 100000,
};

struct pass {
	const struct tick *tick;
	struct hash by_pid;
	struct tracked *tracked; /* of the thread in hand */
	const char *comm;
};

void threads_forget(struct tracked *tracked)
{
	hash_free(&tracked->threads, free);
}

static struct sample_labels labels_of(const struct pass *pass, const struct profile *profile,
				      const char *name, pid_t tid)
{
	struct sample_labels labels = {
		.host = profile->host,
		.process = pass->comm,
		.thread = name,
		.pid = pass->tracked->process.pid,
		.tid = tid,
	};

	if (profile->samples.count >= MOST_LABELLED_ROWS) {
		char folded[256];

		text_copy(folded, sizeof(folded), name ? name : "");
		text_fold_digits(folded);
		labels.thread = intern(folded);
		labels.pid = labels.tid = 0;
	}
	return labels;
}

/* With no `result`, counts the last stack again. */
static void count(const struct pass *pass, struct seen_thread *thread,
		  const struct walk_result *result)
{
	const struct tick *tick = pass->tick;

	pthread_mutex_lock(&tick->monitor->lock);
	for (int i = 0; i < SINKS; i++) {
		if (!sink_takes(tick->sinks[i], pass->tracked))
			continue;

		struct profile *profile = tick->sinks[i]->sampling.profile;

		if (!result) {
			profile_add_again(profile, thread->rows[i], tick->weight);
			continue;
		}

		struct sample_labels labels =
			labels_of(pass, profile, thread->name, (pid_t)thread->listed.tid);

		labels.state = thread->runnable ? SAMPLE_RUNNING : SAMPLE_WAITING;
		labels.wait = thread->wait;
		thread->rows[i] =
			profile_add(profile, &labels, result->at, result->depth, tick->weight);
		thread->serials[i] = tick->sinks[i]->serial;
	}
	pthread_mutex_unlock(&tick->monitor->lock);
}

static void count_dropped(const struct pass *pass)
{
	const struct tick *tick = pass->tick;

	pthread_mutex_lock(&tick->monitor->lock);
	for (int i = 0; i < SINKS; i++)
		if (sink_takes(tick->sinks[i], pass->tracked))
			tick->sinks[i]->sampling.profile->dropped += tick->weight;
	pthread_mutex_unlock(&tick->monitor->lock);
}

static struct target *begin(const struct pass *pass)
{
	struct monitor *monitor = pass->tick->monitor;
	struct tracked *tracked = pass->tracked;
	struct target *target = roster_target(monitor, tracked);

	if (tracked->tick_begun == pass->tick->number)
		return target;
	tracked->tick_begun = pass->tick->number;
	if (tracked->maps_stale)
		tracked->maps_stale = !target_refresh(target);
	if (!tracked->planned)
		inspect_runtime(monitor, tracked);
	target_begin(target);
	return target;
}

static const char *name_of(const struct pass *pass, const struct seen_thread *thread)
{
	const char *name =
		target_thread_name(begin(pass), thread->own_tid, thread->registers.thread_pointer);

	return name ? intern(name) : intern_n(thread->listed.comm, sizeof(thread->listed.comm));
}

static void sample(const struct pass *pass, struct seen_thread *thread,
		   const struct abi_detail *detail)
{
	struct target *target = begin(pass);
	struct raw_sample raw;
	struct walk_result result;
	bool walked = false;

	thread->sampled = thread->described = false;
	for (int i = 0; i < WALK_TRIES && !walked; i++) {
		enum sampler_result taken =
			sampler_take(pass->tick->sampler, &thread->listed, i ? NULL : detail, &raw);

		if (taken == SAMPLER_GONE)
			return;
		if (taken == SAMPLER_MISSED)
			break;
		walked = target_walk(target, &raw, &result) != WALK_TORN;
	}
	if (!walked) {
		if (sampler_find(pass->tick->sampler, &thread->listed))
			count_dropped(pass);
		return;
	}
	thread->sampled = true;
	/* One that was caught on a CPU has run on since. */
	thread->switches = raw.kind == RAW_STILL ? thread->listed.switches : UINT64_MAX;
	thread->runnable = raw.runnable;
	thread->own_tid = raw.own_tid;
	thread->registers = raw.registers;
	thread->wait = raw.runnable ? NULL : result.wait;
	thread->note = result.note;
	thread->name = name_of(pass, thread);
	count(pass, thread, &result);
}

static bool is_as_sampled(const struct pass *pass, const struct seen_thread *thread)
{
	const struct tick *tick = pass->tick;

	if (!thread->sampled || thread->listed.cpu >= 0 ||
	    thread->listed.switches != thread->switches ||
	    thread->runnable != !thread->listed.state)
		return false;
	for (int i = 0; i < SINKS; i++)
		if (sink_takes(tick->sinks[i], pass->tracked) &&
		    thread->serials[i] != tick->sinks[i]->serial)
			return false;
	return (tick->number + thread->listed.tid) % RENAME_TICKS ||
	       name_of(pass, thread) == thread->name;
}

static void take(const struct pass *pass, struct seen_thread *thread,
		 const struct abi_detail *detail)
{
	thread->tick = pass->tick->number;
	if (is_as_sampled(pass, thread))
		count(pass, thread, NULL);
	else
		sample(pass, thread, detail);
}

static void turn_to(struct pass *pass, struct tracked *tracked)
{
	if (pass->tracked != tracked)
		pass->comm = intern(tracked->process.comm);
	pass->tracked = tracked;
}

static void take_listed(void *context, const struct abi_thread *listed,
			const struct abi_detail *detail)
{
	struct pass *pass = context;
	struct tracked *tracked = hash_get(&pass->by_pid, listed->pid);

	if (!tracked)
		return;
	turn_to(pass, tracked);

	struct seen_thread *thread = hash_get(&tracked->threads, listed->tid);

	if (!thread || thread->listed.start_ns != listed->start_ns) {
		thread = xcalloc(1, sizeof(*thread));
		free(hash_put(&tracked->threads, listed->tid, thread));
	}
	if (thread->tick == pass->tick->number)
		return;
	if (strncmp(thread->listed.comm, listed->comm, sizeof(listed->comm)) != 0)
		thread->sampled = false;
	thread->listed = *listed;
	take(pass, thread, detail);
}

static bool take_unlisted(void *item, void *context)
{
	struct seen_thread *thread = item;
	struct pass *pass = context;

	if (thread->tick == pass->tick->number)
		return false;
	if (sampler_find(pass->tick->sampler, &thread->listed)) {
		take(pass, thread, NULL);
		return false;
	}
	free(thread);
	return true;
}

static void count_parked(void *context, const struct parked *parked)
{
	const struct pass *pass = context;
	const struct tick *tick = pass->tick;

	pthread_mutex_lock(&tick->monitor->lock);
	for (int i = 0; i < SINKS; i++) {
		if (!sink_takes(tick->sinks[i], pass->tracked))
			continue;

		struct profile *profile = tick->sinks[i]->sampling.profile;
		struct sample_labels labels = labels_of(pass, profile, parked->name, 0);

		labels.state = SAMPLE_PARKED;
		profile_add(profile, &labels, parked->at, parked->depth,
			    parked->count * pass->tracked->parked_weight);
	}
	pthread_mutex_unlock(&tick->monitor->lock);
}

/* There may be tens of thousands, so they are sampled less often and weighted to match. */
static void take_parked(struct pass *pass)
{
	struct tracked *tracked = pass->tracked;

	if (!tracked->has_plan)
		return;
	tracked->parked_weight += pass->tick->weight;
	if (pass->tick->number % PARKED_TICKS != 1)
		return;
	target_each_parked(begin(pass), count_parked, pass);
	tracked->parked_weight = 0;
}

void threads_sample(const struct tick *tick, const tracked_vec *processes)
{
	struct pass pass = { .tick = tick };
	pid_t *pids = xcalloc(processes->count, sizeof(*pids));

	for (size_t i = 0; i < processes->count; i++) {
		pids[i] = processes->at[i]->process.pid;
		hash_put(&pass.by_pid, pids[i], processes->at[i]);
	}
	sampler_list(tick->sampler, pids, processes->count, take_listed, &pass);
	vec_each(tracked, processes) {
		turn_to(&pass, *tracked);
		hash_remove_if(&(*tracked)->threads, take_unlisted, &pass);
		take_parked(&pass);
	}
	hash_free(&pass.by_pid, NULL);
	free(pids);
}
