/*
 * The probe without BPF: /proc lists the processes, and perf's records of tasks count their
 * threads exactly. It sees no latency, no failures and no creator's stack.
 */
#include <string.h>

#include "probe/probe.h"
#include "probe/proc_thread.h"
#include "probe/procfs.h"
#include "probe/task_records.h"
#include "proc/tasks.h"
#include "util/clock.h"
#include "util/hash.h"

/* Threads that end this soon before their process are taken to have ended with it. */
#define LAST_MOMENT_NS (5 * NS_PER_MS)

enum {
	MOST_FOLLOWING_PASSES = 8,
};

struct live_thread {
	uint64_t start_ns;
	bool counted; /* its start was recorded */
};

/* A process in scope. */
struct member {
	struct abi_facts facts;
	struct abi_activity *activity; /* NULL until a thread has started or ended */
	struct hash threads;	       /* by id */
	bool forked_in_sight;
	bool by_name_only; /* it leaves the scope if it takes another name */

	/* As /proc last gave them; 0 until then. Its start times are coarser than perf's. */
	uint64_t listed_start_ns;
	uint32_t listed_execs;
	bool exec_recorded; /* since that listing */

	/* Short lives that are not yet counted, and when the first of them ended. */
	uint64_t last_exits, last_exits_ns;
};

struct perf_probe {
	struct probe probe;
	struct abi_scope scope;
	struct procfs *procfs;
	struct task_records *records;
	bool every_task;
	bool want_forks;
	bool unfollowed; /* a thread in scope could not be followed */
	uint64_t forked;

	struct hash members;	    /* the live ones, by PID */
	VEC(struct member *) ended; /* with counts that the collector has yet to take */
	VEC(struct abi_life_record) news;

	process_fn *visit; /* during a listing */
	void *context;
};

static void free_member(void *item)
{
	struct member *member = item;

	hash_free(&member->threads, free);
	free(member->activity);
	free(member);
}

static void tell(struct perf_probe *perf, const struct member *member, enum abi_record_kind kind)
{
	struct abi_life_record record = {
		.head = { .process = member->facts.key, .kind = kind },
		.image = member->facts.image,
		.forked = member->facts.forked,
		.execs = member->facts.execs,
	};

	memcpy(record.comm, member->facts.comm, sizeof(record.comm));
	vec_push(&perf->news, record);
}

static void retire(struct perf_probe *perf, struct member *member, uint64_t time_ns)
{
	hash_take(&perf->members, member->facts.key.pid);
	procfs_invite(perf->procfs, (pid_t)member->facts.key.pid, false);
	if (!member->activity) {
		free_member(member);
		return;
	}
	member->activity->ended_ns = time_ns;
	hash_free(&member->threads, free);
	vec_push(&perf->ended, member);
}

static struct live_thread *add_thread(struct member *member, pid_t tid, uint64_t start_ns)
{
	struct live_thread *thread =
		xmemdup(&(struct live_thread){ .start_ns = start_ns }, sizeof(*thread));

	free(hash_put(&member->threads, tid, thread));
	return thread;
}

/* A thread may be created, by one that is not yet followed, between the listing and its turn. */
static void find_threads(struct perf_probe *perf, struct member *member)
{
	pid_t pid = (pid_t)member->facts.key.pid;
	size_t before = SIZE_MAX;

	for (int i = 0; i < MOST_FOLLOWING_PASSES && member->threads.count != before; i++) {
		pid_vec tids = { 0 };

		before = member->threads.count;
		tasks_list_threads(pid, &tids);
		vec_each(tid, &tids) {
			if (hash_get(&member->threads, *tid) ||
			    (*tid == pid && member->facts.leader_exited))
				continue;
			if (!perf->every_task)
				perf->unfollowed |= !task_records_follow(perf->records, *tid);

			uint64_t start_ns = proc_thread_start(pid, *tid);

			if (start_ns)
				add_thread(member, *tid, start_ns);
		}
		vec_free(&tids);
		if (perf->every_task)
			return;
	}
}

static struct member *add_member(struct perf_probe *perf, const struct abi_facts *facts)
{
	struct member *member = xcalloc(1, sizeof(*member));

	member->facts = *facts;
	hash_put(&perf->members, facts->key.pid, member);
	return member;
}

static struct abi_activity *activity_of(struct member *member)
{
	if (!member->activity)
		member->activity = xcalloc(1, sizeof(*member->activity));
	return member->activity;
}

/* A pool that ends with a brief program is not churn, so short lives count once it has gone on. */
static void count_last_exits(struct member *member, uint64_t now_ns)
{
	if (!member->last_exits || now_ns - member->last_exits_ns < LAST_MOMENT_NS)
		return;
	member->activity->tally.short_lived += member->last_exits;
	member->last_exits = 0;
}

static void count_start(struct member *member, const struct task_record *record)
{
	const struct live_thread *known = hash_get(&member->threads, record->tid);

	if (known && known->counted)
		return;
	add_thread(member, record->tid, record->time_ns)->counted = true;
	activity_of(member)->tally.spawned++;
	member->facts.tasks = member->threads.count + member->facts.leader_exited;
	count_last_exits(member, NEVER);
}

static void count_exit(struct member *member, const struct live_thread *thread, uint64_t time_ns)
{
	struct abi_activity *activity = activity_of(member);
	uint64_t lifetime = time_ns - MIN(time_ns, thread->start_ns);

	activity->tally.exited++;
	activity->lifetime.buckets[abi_bucket(lifetime)]++;
	activity->lifetime.sum_ns += lifetime;
	activity->lifetime.max_ns = MAX(activity->lifetime.max_ns, lifetime);
	count_last_exits(member, time_ns);
	if (lifetime < ABI_SHORT_LIFE_NS && !member->last_exits++)
		member->last_exits_ns = time_ns;
}

static void take_end(struct perf_probe *perf, struct member *member,
		     const struct task_record *record)
{
	struct live_thread *thread = hash_take(&member->threads, record->tid);

	if (!thread)
		return;
	if (record->tid != record->pid)
		count_exit(member, thread, record->time_ns);
	free(thread);
	if (!member->threads.count) {
		count_last_exits(member, record->time_ns);
		member->last_exits = 0;
		tell(perf, member, ABI_EXIT);
		retire(perf, member, record->time_ns);
	} else if (record->tid == record->pid) {
		member->facts.leader_exited = true;
		tell(perf, member, ABI_LEADER_EXIT);
	}
}

static void take_fork(struct perf_probe *perf, struct member *member,
		      const struct task_record *record)
{
	struct member *parent = hash_get(&perf->members, record->creator_pid);
	const struct abi_scope *scope = &perf->scope;
	bool inherits = !scope->limited || (parent && (scope->children || scope->by_cgroup));

	if (member && member->forked_in_sight)
		return;
	if (parent) {
		parent->facts.forked++;
		perf->forked++;
	}
	if (!member) {
		if (!inherits && !(parent && procfs_is_named(scope, parent->facts.comm)))
			return;

		struct abi_facts facts = parent ? parent->facts : procfs_blank_facts;

		facts.key =
			(struct abi_process_key){ .start_ns = record->time_ns, .pid = record->pid };
		facts.parent = record->creator_pid;
		facts.tasks = 1;
		facts.leader_exited = facts.forked = facts.execs = 0;
		facts.rss_pages = facts.mapped_pages = -1;
		member = add_member(perf, &facts);
		member->by_name_only = !inherits;
		add_thread(member, record->pid, record->time_ns);
		/* By the next listing its parent may have ended. */
		if (scope->limited && scope->children)
			procfs_invite(perf->procfs, record->pid, true);
	}
	member->forked_in_sight = true;
	if (perf->want_forks)
		tell(perf, member, ABI_FORK);
}

/* The thread that execs takes the main thread's id, and no other is left by then. */
static void take_exec(struct perf_probe *perf, struct member *member,
		      const struct task_record *record)
{
	const struct live_thread *thread;

	free(hash_take(&member->threads, record->pid));
	hash_each(thread, &member->threads)
		count_exit(member, thread, record->time_ns);
	hash_free(&member->threads, free);
	add_thread(member, record->pid, member->facts.key.start_ns);
	member->facts.leader_exited = false;
	member->facts.execs++;
	member->exec_recorded = true;
	procfs_read_image(&member->facts);
	tell(perf, member, ABI_EXEC);
}

static void take_name(struct perf_probe *perf, struct member *member,
		      const struct task_record *record)
{
	bool named = procfs_is_named(&perf->scope, record->comm);

	if (member && member->by_name_only && !member->activity && !named) {
		retire(perf, member, record->time_ns);
		return;
	}
	if (!member && !named)
		return;
	if (!member) {
		struct abi_facts facts = procfs_blank_facts;

		facts.key =
			(struct abi_process_key){ .start_ns = record->time_ns, .pid = record->pid };
		member = add_member(perf, &facts);
		member->by_name_only = true;
		add_thread(member, record->pid, record->time_ns);
		if (record->change == TASK_RENAMED)
			find_threads(perf, member);
	}
	memcpy(member->facts.comm, record->comm, sizeof(record->comm));
	if (record->change == TASK_EXECED)
		take_exec(perf, member, record);
}

static void take_record(void *context, const struct task_record *record)
{
	struct perf_probe *perf = context;
	struct member *member = hash_get(&perf->members, record->pid);
	bool is_main = record->tid == record->pid;

	if (record->change == TASK_STARTED && is_main)
		take_fork(perf, member, record);
	else if (record->change == TASK_STARTED && member)
		count_start(member, record);
	else if (record->change == TASK_ENDED && member)
		take_end(perf, member, record);
	else if (record->change != TASK_ENDED && is_main)
		take_name(perf, member, record);
}

static bool drain(struct probe *probe, const struct probe_listener *listener)
{
	struct perf_probe *perf = (struct perf_probe *)probe;

	task_records_drain(perf->records, take_record, perf);
	vec_each(record, &perf->news)
		listener->on_record(listener->context, &record->head, sizeof(*record));
	perf->news.count = 0;
	/* A ring wakes us when it is filling, so there is no need to come back sooner. */
	return false;
}

/* A zombie is listed until its parent has waited for it, and must keep its key. */
static const struct member *find_ended(const struct perf_probe *perf, const struct abi_facts *facts)
{
	vec_each(member, &perf->ended)
		if ((*member)->facts.key.pid == facts->key.pid)
			return *member;
	return NULL;
}

static void meet(void *context, const struct abi_facts *listed)
{
	struct perf_probe *perf = context;
	struct member *member = hash_get(&perf->members, listed->key.pid);
	struct abi_facts facts = *listed;

	if (member && member->listed_start_ns && member->listed_start_ns != facts.key.start_ns) {
		retire(perf, member, clock_now());
		member = NULL;
	}
	if (!member && facts.leader_exited && facts.tasks <= 1) {
		const struct member *ended = find_ended(perf, &facts);

		facts.key = ended ? ended->facts.key : facts.key;
		perf->visit(perf->context, &facts);
		return;
	}
	if (!member) {
		member = add_member(perf, &facts);
		find_threads(perf, member);
	}
	/* The record of an exec may have been lost. */
	member->facts.execs += member->listed_start_ns && facts.execs != member->listed_execs &&
			       !member->exec_recorded;
	member->listed_start_ns = facts.key.start_ns;
	member->listed_execs = facts.execs;
	member->exec_recorded = member->by_name_only = false;
	facts.key = member->facts.key;
	facts.execs = member->facts.execs;
	facts.forked = member->facts.forked;
	member->facts = facts;
	perf->visit(perf->context, &facts);
}

static bool list_processes(struct probe *probe, process_fn *visit, void *context)
{
	struct perf_probe *perf = (struct perf_probe *)probe;

	perf->visit = visit;
	perf->context = context;
	task_records_drain(perf->records, take_record, perf);
	return procfs_list_processes(perf->procfs, meet, perf);
}

static void report(struct member *member, activity_fn *visit, void *context)
{
	if (!member->activity)
		return;
	count_last_exits(member, clock_now());
	member->activity->facts = member->facts;
	visit(context, &member->facts.key, member->activity);
}

static void each_activity(struct probe *probe, activity_fn *visit, void *context)
{
	struct perf_probe *perf = (struct perf_probe *)probe;
	struct member *member;

	task_records_drain(perf->records, take_record, perf);
	hash_each(member, &perf->members)
		report(member, visit, context);
	vec_each(ended, &perf->ended)
		report(*ended, visit, context);
}

static void forget_process(struct probe *probe, const struct abi_process_key *key)
{
	struct perf_probe *perf = (struct perf_probe *)probe;
	struct member *member = hash_get(&perf->members, key->pid);

	/* The record of its end may have been lost. */
	if (member && member->facts.key.start_ns == key->start_ns)
		retire(perf, member, clock_now());
	vec_each(ended, &perf->ended) {
		if (memcmp(&(*ended)->facts.key, key, sizeof(*key)) != 0)
			continue;
		free_member(*ended);
		*ended = perf->ended.at[--perf->ended.count];
		return;
	}
}

static struct probe_totals totals(struct probe *probe)
{
	const struct perf_probe *perf = (struct perf_probe *)probe;

	return (struct probe_totals){ .lost = task_records_lost(perf->records),
				      .forked = perf->forked };
}

static void invite(struct probe *probe, pid_t pid, bool on)
{
	procfs_invite(((struct perf_probe *)probe)->procfs, pid, on);
}

static void want_forks(struct probe *probe, bool on)
{
	((struct perf_probe *)probe)->want_forks = on;
}

static void close_probe(struct probe *probe)
{
	struct perf_probe *perf = (struct perf_probe *)probe;

	task_records_close(perf->records);
	procfs_free(perf->procfs);
	hash_free(&perf->members, free_member);
	vec_each(ended, &perf->ended)
		free_member(*ended);
	vec_free(&perf->ended);
	vec_free(&perf->news);
	free(perf);
}

static const struct probe_ops ops = {
	.close = close_probe,
	.invite = invite,
	.list_processes = list_processes,
	.each_activity = each_activity,
	.forget_process = forget_process,
	.cpu_time = probe_read_cpu_time,
	.read_machine = probe_read_machine,
	.totals = totals,
	.drain = drain,
	.want_forks = want_forks,
};

static void ignore(UNUSED void *context, UNUSED const struct abi_facts *facts)
{
}

static bool follow(struct perf_probe *perf, const pid_t *pids, size_t count)
{
	for (size_t i = 0; i < count; i++)
		procfs_invite(perf->procfs, pids[i], true);
	return list_processes(&perf->probe, ignore, NULL) && !perf->unfollowed;
}

struct probe *probe_open_perf(const struct abi_scope *scope, const char *cgroup, const pid_t *pids,
			      size_t count)
{
	struct task_records *records = task_records_open(true);
	bool every_task = records;

	if (!records && count && !scope->by_comm && !scope->by_cgroup)
		records = task_records_open(false);
	if (!records)
		return NULL;

	struct perf_probe *perf = xcalloc(1, sizeof(*perf));

	perf->probe = (struct probe){ .ops = &ops,
				      .exact = true,
				      .fds = { task_records_fd(records), -1 } };
	perf->scope = *scope;
	perf->procfs = procfs_new(scope, cgroup);
	perf->records = records;
	perf->every_task = every_task;
	if (every_task || follow(perf, pids, count))
		return &perf->probe;
	close_probe(&perf->probe);
	return NULL;
}
