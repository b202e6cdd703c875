#include "monitor/processes.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/text.h"

#define ENDED_ROW_NS (60 * NS_PER_S)

enum {
	MOST_ENDED_ROWS = 300,
	MOST_ANCESTORS = 16,
};

struct listing {
	unsigned int misses; /* listings in a row that did not meet it */
	bool has_row;
	bool shown_ended;
	bool knows_execs;
	uint32_t kernel_execs; /* the kernel's count, by which a lost record of one is noticed */
};

struct processes {
	const struct parts *parts;
	struct process_hooks hooks;
	struct hash by_key, by_id;
	uint64_t last_id;
	uint64_t listed_ns; /* when the last whole listing began */
	bool none_listed;
	pid_t own_pid;
};

struct processes *processes_new(const struct parts *parts, const struct process_hooks *hooks)
{
	struct processes *processes = xcalloc(1, sizeof(*processes));

	processes->parts = parts;
	processes->hooks = *hooks;
	processes->own_pid = getpid();
	return processes;
}

static uint64_t hash_of(const struct abi_process_key *key)
{
	return hash_mix(hash_mix(0, key->start_ns), key->pid);
}

static bool has_key(const void *item, const void *key)
{
	return !memcmp(&((const struct tracked *)item)->key, key, sizeof(struct abi_process_key));
}

struct tracked *processes_find(const struct processes *processes, const struct abi_process_key *key)
{
	return hash_find(&processes->by_key, hash_of(key), has_key, key);
}

struct tracked *processes_by_id(const struct processes *processes, uint64_t id)
{
	return hash_get(&processes->by_id, id);
}

const struct hash *processes_all(const struct processes *processes)
{
	return &processes->by_id;
}

struct tracked *processes_get(struct processes *processes, const struct abi_process_key *key)
{
	struct tracked *tracked = processes_find(processes, key);

	if (tracked)
		return tracked;
	tracked = xcalloc(1, sizeof(*tracked));
	tracked->key = *key;
	tracked->own = xcalloc(1, sizeof(*tracked->own));
	tracked->own->misses = key->start_ns < processes->listed_ns;

	struct process *process = &tracked->process;

	process_init(process);
	process->id = process->service = ++processes->last_id;
	process->pid = (pid_t)key->pid;
	process->start_ns = key->start_ns;
	process->alive = true;
	process->own = process->pid == processes->own_pid ||
		       process->pid == processes->parts->options->front;
	hash_add(&processes->by_key, hash_of(key), tracked);
	hash_put(&processes->by_id, process->id, tracked);
	return tracked;
}

bool tracked_runs(const struct parts *parts, const struct tracked *tracked)
{
	return tracked->process.alive && !tracked->exit_seen && !tracked->out_of_scope &&
	       (tracked->execs || tracked->process.pid != parts->options->scope.held);
}

struct image_key tracked_image(const struct tracked *tracked)
{
	const struct process *process = &tracked->process;

	return (struct image_key){ process->id, process->pid, process->parent, tracked->execs };
}

/* Whether the kernel's count of execs is news. Records and listings may come in either order. */
static bool note_execs(struct listing *own, uint32_t execs)
{
	bool is_later = !own->knows_execs || (int32_t)(execs - own->kernel_execs) > 0;

	if (is_later)
		own->kernel_execs = execs;
	own->knows_execs = true;
	return is_later;
}

static void take_exec(struct processes *processes, struct tracked *tracked,
		      const struct abi_image *image, const char *comm)
{
	const struct process_hooks *hooks = &processes->hooks;

	hooks->leaves_image(hooks->context, tracked);
	tracked->execs++;
	tracked->image = *image;
	text_copy(tracked->process.comm, sizeof(tracked->process.comm), comm);
	tracked->process.runtime = NULL;
	tracked->process.usage.runtime_threads_max = -1;
	if (tracked->leader_exited)
		hooks->lost_leader(hooks->context, tracked);
	tracked->leader_exited = false;
	hooks->has_image(hooks->context, tracked, processes->parts->now());
}

void processes_take_record(struct processes *processes, const struct abi_life_record *record)
{
	const struct abi_process_key *key = &record->head.process;
	struct tracked *tracked = record->head.kind == ABI_EXIT ? processes_find(processes, key)
								: processes_get(processes, key);

	if (!tracked)
		return;
	tracked->forked = MAX(tracked->forked, record->forked);
	switch (record->head.kind) {
	case ABI_FORK:
		if (!note_execs(tracked->own, record->execs))
			break;
		tracked->image = record->image;
		text_copy(tracked->process.comm, sizeof(tracked->process.comm), record->comm);
		break;
	case ABI_EXEC:
		/* A listing in the middle of the exec may have seen the count, so always take it.
		 */
		note_execs(tracked->own, record->execs);
		take_exec(processes, tracked, &record->image, record->comm);
		break;
	case ABI_LEADER_EXIT:
		tracked->leader_exited = true;
		processes->hooks.lost_leader(processes->hooks.context, tracked);
		break;
	default:
		tracked->exit_seen = true;
	}
}

static int64_t bytes_of(int64_t pages)
{
	return pages < 0 ? -1 : pages * getpagesize();
}

struct usage facts_usage(const struct abi_facts *facts)
{
	struct usage usage = usage_unknown;

	usage.uid = facts->uid;
	usage.threads = facts->tasks;
	usage.user_tasks = facts->user_tasks;
	usage.nproc_max = facts->nproc_max < 0 ? USAGE_UNLIMITED : facts->nproc_max;
	usage.address_space = bytes_of(facts->mapped_pages);
	usage.address_space_max =
		facts->address_space_max < 0 ? USAGE_UNLIMITED : facts->address_space_max;
	usage.map_count = facts->map_count;
	usage.namespace_pids = facts->namespace_pids;
	usage.namespace_pid_max = facts->namespace_pid_max ?: -1;
	usage.cgroup_tasks = facts->cgroup_tasks;
	usage.cgroup_max = facts->cgroup_max;
	usage.cgroup_id = facts->cgroup_id;
	usage.own_cgroup_id = facts->own_cgroup_id;
	return usage;
}

static bool is_zombie(const struct abi_facts *facts)
{
	return facts->leader_exited && facts->tasks <= 1;
}

static void fill_row(struct processes *processes, struct tracked *tracked,
		     const struct abi_facts *facts)
{
	struct process *process = &tracked->process;
	int64_t runtime_threads_max = process->usage.runtime_threads_max;

	if (!tracked->own->has_row && !tracked->out_of_scope) {
		vec_push(&processes->parts->table->processes, process);
		tracked->own->has_row = true;
	}
	text_copy(process->comm, sizeof(process->comm), facts->comm);
	if (!facts->tasks)
		return;
	process->parent = (pid_t)facts->parent;
	process->zombie = is_zombie(facts);
	process->threads = facts->tasks - facts->leader_exited;
	/* One that is on its way out has no memory; it keeps the figures that it last had. */
	if (facts->mapped_pages < 0 && process->usage.threads >= 0)
		return;
	process->rss = bytes_of(facts->rss_pages);
	if (processes->parts->probe->with_bpf)
		process->usage = facts_usage(facts);
	process->usage.uid = facts->uid;
	process->usage.threads = facts->tasks;
	process->usage.runtime_threads_max = runtime_threads_max;
}

void processes_take_activity(struct processes *processes, struct tracked *tracked,
			     const struct abi_activity *activity, bool has_spawned)
{
	bool has_facts = activity->facts.tasks;

	tracked->exit_seen |= activity->ended_ns != 0;
	/* The facts noted at a spawn are the latest if the process ended before the next listing.
	 */
	if (!tracked->own->has_row ||
	    (tracked->own->misses && has_facts && activity->ended_ns && has_spawned))
		fill_row(processes, tracked,
			 activity->failure_ns && !has_facts ? &activity->failure_facts
							    : &activity->facts);
}

static void meet(struct processes *processes, const struct abi_facts *facts)
{
	struct tracked *tracked = processes_get(processes, &facts->key);
	struct listing *own = tracked->own;
	bool knew_execs = own->knows_execs;

	own->misses = 0;
	tracked->exit_seen |= is_zombie(facts);
	tracked->leader_exited |= facts->leader_exited;
	tracked->mmap_locked = facts->mmap_locked;
	tracked->forbidden = facts->forbidden;
	tracked->listed_cpu_ns = facts->cpu_ns;
	tracked->forked = MAX(tracked->forked, facts->forked);
	fill_row(processes, tracked, facts);
	if (!facts->image.inode)
		return;
	/* The record of this exec may have found the ring full. */
	if (note_execs(own, facts->execs) && knew_execs) {
		take_exec(processes, tracked, &facts->image, facts->comm);
	} else if (!tracked->image.inode) {
		tracked->image = facts->image;
		processes->hooks.has_image(processes->hooks.context, tracked, facts->key.start_ns);
	}
}

/* A server's workers are forks of its master that run the same program. */
static void find_services(struct processes *processes)
{
	struct hash by_pid = { 0 };
	struct tracked *tracked;

	hash_each(tracked, &processes->by_id)
		if (!tracked->own->misses && tracked->process.alive)
			hash_put(&by_pid, tracked->process.pid, tracked);
	hash_each(tracked, &by_pid) {
		const struct tracked *oldest = tracked, *parent;

		for (int i = 0; i < MOST_ANCESTORS && tracked->image.inode; i++, oldest = parent) {
			parent = hash_get(&by_pid, oldest->process.parent);
			if (!parent ||
			    memcmp(&parent->image, &tracked->image, sizeof(parent->image)) != 0)
				break;
		}
		tracked->process.service = oldest->process.id;
	}
	hash_free(&by_pid, NULL);
}

typedef VEC(struct abi_facts) facts_vec;

static void keep_facts(void *all, const struct abi_facts *facts)
{
	vec_push((facts_vec *)all, *facts);
}

bool processes_list(struct processes *processes)
{
	struct probe *probe = processes->parts->probe;
	uint64_t began_ns = processes->parts->now();
	struct tracked *tracked;
	facts_vec all = { 0 };

	vec_reserve(&all, processes->by_id.count);

	bool whole = probe->ops->list_processes(probe, keep_facts, &all);
	int cause = errno;

	if (whole) {
		processes->listed_ns = began_ns;
		hash_each(tracked, &processes->by_id)
			tracked->own->misses += tracked->key.start_ns < began_ns;
	}
	processes->none_listed = whole;
	vec_each(facts, &all) {
		meet(processes, facts);
		processes->none_listed &= is_zombie(facts);
	}
	find_services(processes);
	vec_free(&all);
	errno = cause;
	return whole;
}

bool processes_none_listed(const struct processes *processes)
{
	return processes->none_listed;
}

bool processes_any_alive(const struct processes *processes, bool unless_exiting)
{
	const struct tracked *tracked;

	hash_each(tracked, &processes->by_id)
		if (tracked->process.alive && !(unless_exiting && tracked->exit_seen))
			return true;
	return false;
}

void processes_exclude(struct tracked *tracked)
{
	tracked->out_of_scope = true;
}

/* One miss proves nothing: a process is hidden for an instant when its second thread execs. */
static bool has_ended(const struct processes *processes, const struct tracked *tracked)
{
	bool sure = tracked->exit_seen || !processes->parts->probe->with_bpf;

	return !tracked->holds &&
	       (tracked->process.zombie || tracked->own->misses >= (sure ? 1 : 2));
}

static void end(struct processes *processes, struct tracked *tracked)
{
	struct process *process = &tracked->process;

	process->alive = false;
	process->ended_ns = processes->parts->table->time_ns;
	process->threads = 0;
	process->cpu_percent = -1;
	process->rss = -1;
	processes->hooks.ended(processes->hooks.context, tracked);
}

static void release(struct processes *processes, struct tracked *tracked)
{
	processes->hooks.release(processes->hooks.context, tracked);
	process_release(&tracked->process);
	free(tracked->own);
	free(tracked);
}

/* Whether an ended row is worth keeping, were there room for all. */
static bool is_worth_keeping(const struct table *table, const struct process *process)
{
	return process->durations && (process->total.spawned || process->total.failed) &&
	       (table->ended || table->time_ns - process->ended_ns < ENDED_ROW_NS);
}

static bool release_if_done(void *item, void *context)
{
	struct processes *processes = context;
	struct tracked *tracked = item;

	if (tracked->own->has_row || tracked->process.alive)
		return false;
	hash_take(&processes->by_id, tracked->process.id);
	release(processes, tracked);
	return true;
}

/* The table is in order of listing, so going backwards keeps the newest. */
static void drop_rows(struct table *table, bool regular, uint64_t kept_id)
{
	size_t ended_rows = 0, kept = 0;

	for (size_t i = table->processes.count; i--;) {
		struct tracked *tracked = (struct tracked *)table->processes.at[i];
		const struct process *process = &tracked->process;
		struct listing *own = tracked->own;

		if (tracked->out_of_scope)
			own->has_row = false;
		else if (!process->alive && !process->zombie && !tracked->pinned &&
			 process->id != kept_id) {
			own->has_row = is_worth_keeping(table, process) &&
				       (!own->shown_ended || ++ended_rows <= MOST_ENDED_ROWS);
			own->shown_ended |= regular;
		}
	}
	vec_each(process, &table->processes)
		if (((struct tracked *)*process)->own->has_row)
			table->processes.at[kept++] = *process;
	table->processes.count = kept;
}

void processes_retire(struct processes *processes, bool regular, uint64_t kept)
{
	struct tracked *tracked;

	hash_each(tracked, &processes->by_id) {
		if (tracked->process.alive && has_ended(processes, tracked))
			end(processes, tracked);
		if (tracked->own->misses && !tracked->holds)
			tracked->process.zombie = false;
	}
	drop_rows(processes->parts->table, regular, kept);
	hash_remove_if(&processes->by_key, release_if_done, processes);
}

void processes_free(struct processes *processes)
{
	struct tracked *tracked;

	hash_each(tracked, &processes->by_id)
		release(processes, tracked);
	hash_free(&processes->by_key, NULL);
	hash_free(&processes->by_id, NULL);
	vec_free(&processes->parts->table->processes);
	free(processes);
}
