#include "monitor/roster.h"

#include <string.h>
#include <unistd.h>

#include "monitor/creations.h"
#include "monitor/inspect.h"
#include "monitor/sinks.h"
#include "monitor/sites.h"
#include "monitor/threads.h"
#include "probe/procfs.h"
#include "util/clock.h"
#include "util/i18n.h"
#include "util/text.h"

#define ENDED_ROW_NS (60 * NS_PER_S)

enum {
	MOST_ENDED_ROWS = 300,
};

static uint64_t hash_of(const struct abi_process_key *key)
{
	return hash_mix(hash_mix(0, key->start_ns), key->pid);
}

static bool has_key(const void *item, const void *key)
{
	return !memcmp(&((const struct tracked *)item)->key, key, sizeof(struct abi_process_key));
}

struct tracked *roster_find(const struct monitor *monitor, const struct abi_process_key *key)
{
	return hash_find(&monitor->tracked, hash_of(key), has_key, key);
}

struct tracked *roster_get(struct monitor *monitor, const struct abi_process_key *key)
{
	struct tracked *tracked = roster_find(monitor, key);

	if (tracked)
		return tracked;
	tracked = xcalloc(1, sizeof(*tracked));
	tracked->key = *key;
	tracked->misses = key->start_ns < monitor->census_ns;
	process_init(&tracked->process);
	tracked->process.id = ++monitor->last_id;
	tracked->process.pid = (pid_t)key->pid;
	tracked->process.start_ns = key->start_ns;
	tracked->process.alive = true;
	hash_add(&monitor->tracked, hash_of(key), tracked);
	return tracked;
}

struct target *roster_target(struct monitor *monitor, struct tracked *tracked)
{
	if (!tracked->target) {
		tracked->target = target_open(monitor->walker, tracked->process.pid);
		tracked->maps_stale = true;
	}
	return tracked->target;
}

static void forget_image(struct tracked *tracked)
{
	threads_forget(tracked);
	if (tracked->target)
		target_close(tracked->target);
	tracked->target = NULL;
}

static void take_exec(struct monitor *monitor, struct tracked *tracked,
		      const struct abi_life_record *record)
{
	/* Stacks that still wait are of the old image, which /proc no longer shows. */
	if (tracked->target)
		target_seal(tracked->target);
	creations_resolve(monitor);
	forget_image(tracked);
	tracked->image = record->image;
	tracked->replant |= tracked->leader_exited;
	tracked->leader_exited = tracked->has_details = false;
	if (tracked->process.pid == monitor->options.scope.held)
		monitor->held_has_started = true;

	pthread_mutex_lock(&monitor->lock);
	text_copy(tracked->process.comm, sizeof(tracked->process.comm), record->comm);
	tracked->process.runtime = NULL;
	pthread_mutex_unlock(&monitor->lock);
	inspect_new_image(monitor, tracked, clock_now());
}

void roster_take_record(struct monitor *monitor, const struct abi_life_record *record)
{
	const struct abi_process_key *key = &record->head.process;
	struct tracked *tracked = record->head.kind == ABI_EXIT ? roster_find(monitor, key)
								: roster_get(monitor, key);

	switch (record->head.kind) {
	case ABI_FORK:
		tracked->image = record->image;
		if (!tracked->listed)
			text_copy(tracked->process.comm, sizeof(tracked->process.comm),
				  record->comm);
		break;
	case ABI_EXEC:
		take_exec(monitor, tracked, record);
		break;
	case ABI_LEADER_EXIT:
		tracked->leader_exited = tracked->replant = true;
		inspect_soon(monitor, tracked);
		break;
	default:
		if (tracked)
			tracked->exit_seen = true;
		if (monitor_scope_is_finite(monitor) && !monitor->table.ended)
			monitor->end_check_ns =
				MIN(monitor->end_check_ns, clock_now() + 2 * NS_PER_MS);
	}
}

static int64_t bytes_of(int64_t pages)
{
	static long page;

	if (!page)
		page = sysconf(_SC_PAGESIZE);
	return pages < 0 ? -1 : pages * page;
}

struct usage roster_usage(const struct abi_facts *facts)
{
	return (struct usage){
		.uid = facts->uid,
		.threads = facts->tasks,
		.user_tasks = facts->user_tasks,
		.nproc_max = facts->nproc_max < 0 ? USAGE_UNLIMITED : facts->nproc_max,
		.address_space = bytes_of(facts->mapped_pages),
		.address_space_max =
			facts->address_space_max < 0 ? USAGE_UNLIMITED : facts->address_space_max,
		.map_count = facts->map_count,
		.runtime_threads_max = -1,
		.cgroup_tasks = facts->cgroup_tasks,
		.cgroup_max = facts->cgroup_max,
		.cgroup_id = facts->cgroup_id,
		.own_cgroup_id = facts->own_cgroup_id,
	};
}

static bool is_zombie(const struct abi_facts *facts)
{
	return facts->leader_exited && facts->tasks <= 1;
}

void roster_list(struct monitor *monitor, struct tracked *tracked, const struct abi_facts *facts)
{
	struct process *process = &tracked->process;

	if (!tracked->listed)
		vec_push(&monitor->table.processes, process);
	tracked->listed = true;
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
	if (monitor->spawns) {
		process->usage = roster_usage(facts);
	} else { /* headroom_update() reads the rest */
		process->usage.uid = facts->uid;
		process->usage.threads = facts->tasks;
	}
}

typedef VEC(struct abi_facts) facts_vec;

static void keep_facts(void *all, const struct abi_facts *facts)
{
	vec_push((facts_vec *)all, *facts);
}

static void meet(struct monitor *monitor, const struct abi_facts *facts)
{
	struct tracked *tracked = roster_get(monitor, &facts->key);

	tracked->misses = 0;
	tracked->exit_seen |= is_zombie(facts);
	tracked->leader_exited |= facts->leader_exited;
	roster_list(monitor, tracked, facts);
	if (!tracked->image.inode && facts->image.inode) {
		tracked->image = facts->image;
		inspect_new_image(monitor, tracked, facts->key.start_ns);
	}
}

size_t roster_census(struct monitor *monitor)
{
	facts_vec all = { 0 };
	struct tracked *tracked;
	uint64_t began = clock_now();
	size_t living = 0;
	bool whole = monitor->spawns ? spawns_census(monitor->spawns, keep_facts, &all)
				     : procfs_census(monitor->procfs, keep_facts, &all);

	if (!whole) {
		struct error err;

		error_set_errno(&err,
				_("rows may be out of date, since processes could not be listed"));
		monitor_notice(monitor, err.text);
	}
	pthread_mutex_lock(&monitor->lock);
	if (whole) {
		monitor->census_ns = began;
		hash_each(tracked, &monitor->tracked)
			tracked->misses += tracked->key.start_ns < began;
	}
	vec_each(facts, &all) {
		meet(monitor, facts);
		living += !is_zombie(facts);
	}
	pthread_mutex_unlock(&monitor->lock);
	vec_free(&all);
	return whole ? living : SIZE_MAX;
}

/* One miss proves nothing: a process is hidden for an instant when its second thread execs. */
static bool has_ended(const struct monitor *monitor, const struct tracked *tracked)
{
	bool sure = tracked->exit_seen || !monitor->spawns;

	return tracked->process.zombie || tracked->misses >= (sure ? 1 : 2);
}

bool roster_any_alive(const struct monitor *monitor)
{
	const struct tracked *tracked;

	hash_each(tracked, &monitor->tracked)
		if (tracked->process.alive)
			return true;
	return false;
}

static void end(struct monitor *monitor, struct tracked *tracked)
{
	struct process *process = &tracked->process;

	process->alive = false;
	process->ended_ns = monitor->table.time_ns;
	process->threads = 0;
	process->cpu_percent = -1;
	process->rss = -1;
	if (monitor->spawns &&
	    (tracked->counted || tracked->has_plan || !monitor->options.counting))
		spawns_forget_process(monitor->spawns, &tracked->key);
	free(tracked->counted);
	tracked->counted = NULL;
	creations_forget(tracked);
	sites_forget_routes(monitor, tracked);
	inspect_forget(monitor, tracked);
	forget_image(tracked);
}

static void release(void *item)
{
	struct tracked *tracked = item;

	creations_forget(tracked);
	sites_forget_routes(NULL, tracked);
	forget_image(tracked);
	process_release(&tracked->process);
	free(tracked->counted);
	free(tracked);
}

/* Whether an ended row is worth keeping, were there room for all. */
static bool is_worth_keeping(const struct monitor *monitor, const struct tracked *tracked)
{
	const struct process *process = &tracked->process;

	return process->durations && (process->total.spawned || process->total.failed) &&
	       (monitor->table.ended || monitor->table.time_ns - process->ended_ns < ENDED_ROW_NS);
}

static bool release_if_done(void *item, UNUSED void *context)
{
	struct tracked *tracked = item;

	if (tracked->listed || tracked->process.alive)
		return false;
	release(tracked);
	return true;
}

/* The table is in order of listing, so going backwards keeps the newest. */
static void drop_rows(struct monitor *monitor, bool regular)
{
	struct table *table = &monitor->table;
	size_t ended_rows = 0, kept = 0;

	for (size_t i = table->processes.count; i--;) {
		struct tracked *tracked = (struct tracked *)table->processes.at[i];

		if (tracked->process.alive || tracked->process.zombie || tracked->pinned ||
		    sinks_is_live(monitor, tracked))
			continue;
		tracked->listed = is_worth_keeping(monitor, tracked) &&
				  (!tracked->shown_ended || ++ended_rows <= MOST_ENDED_ROWS);
		tracked->shown_ended |= regular;
	}
	vec_each(process, &table->processes)
		if (((struct tracked *)*process)->listed)
			table->processes.at[kept++] = *process;
	table->processes.count = kept;
}

void roster_retire(struct monitor *monitor, bool regular)
{
	struct tracked *tracked;

	hash_each(tracked, &monitor->tracked) {
		if (tracked->process.alive && has_ended(monitor, tracked))
			end(monitor, tracked);
		if (tracked->misses)
			tracked->process.zombie = false;
	}
	drop_rows(monitor, regular);
	hash_remove_if(&monitor->tracked, release_if_done, NULL);
}

void roster_free(struct monitor *monitor)
{
	hash_free(&monitor->tracked, release);
	vec_free(&monitor->table.processes);
}
