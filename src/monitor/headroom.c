#include "monitor/headroom.h"

#include <errno.h>
#include <pwd.h>
#include <stdio.h>

#include "model/column.h"
#include "proc/census.h"
#include "proc/cgroup.h"
#include "proc/limits.h"
#include "proc/unit.h"
#include "util/clock.h"
#include "util/intern.h"

enum {
	/* A limit's owner is looked up from here on, or once the process has a diagnosis. */
	NAMED_FROM_PERCENT = 50,
	MOST_NAMES = 4096,
	/* What one refresh may read, so that thousands of rows cannot hold it up. */
	SURVEYS_AT_ONCE = 2,
	CENSUSES_AT_ONCE = 2,
	USAGES_AT_ONCE = 256,
	/* Without BPF an idle row's cgroup is read again after so many refreshes. */
	IDLE_REFRESHES = 32,
	/* A census is repeated only after so many times as long as the last one took. */
	CENSUS_REST = 100,
};

/* Stands in a cache for a cgroup that we cannot see. */
static const char unseen[] = "";

struct headroom {
	pthread_mutex_t *model_lock;
	struct machine_limits machine;
	cgroup_mounts mounts;
	struct hash cgroup_paths; /* by id; interned */
	struct hash user_names;	  /* by uid; interned */

	/* The latest census, which serves every process under that limit. */
	struct crowd crowd;
	uint64_t crowd_key, next_census_ns;

	/* Of the present refresh. */
	struct hash largest; /* by limit_key(), the process with most threads under a near limit */
	int surveys, censuses, usages;
};

struct headroom *headroom_new(pthread_mutex_t *model_lock)
{
	struct headroom *headroom = xcalloc(1, sizeof(*headroom));

	headroom->model_lock = model_lock;
	return headroom;
}

void headroom_free(struct headroom *headroom)
{
	if (!headroom)
		return;
	vec_free(&headroom->mounts);
	hash_free(&headroom->cgroup_paths, NULL);
	hash_free(&headroom->user_names, NULL);
	free(headroom);
}

static const char *remember(struct hash *names, uint64_t key, const char *name)
{
	if (names->count >= MOST_NAMES)
		hash_free(names, NULL);
	hash_put(names, key, (void *)name);
	return name;
}

const char *headroom_user_name(struct headroom *headroom, uid_t uid)
{
	const char *name = hash_get(&headroom->user_names, uid);
	struct passwd entry, *found = NULL;
	char buffer[4096];

	if (name || uid == (uid_t)-1)
		return name;
	if (getpwuid_r(uid, &entry, buffer, sizeof(buffer), &found) || !found)
		snprintf(buffer, sizeof(buffer), "%u", uid);
	return remember(&headroom->user_names, uid, intern(found ? found->pw_name : buffer));
}

static const cgroup_mounts *mounts_of(struct headroom *headroom)
{
	if (!headroom->mounts.count)
		cgroup_read_mounts(&headroom->mounts);
	return &headroom->mounts;
}

static const char *cgroup_path(struct headroom *headroom, const struct process *process,
			       uint64_t id)
{
	const char *path = hash_get(&headroom->cgroup_paths, id);

	if (!path) {
		path = cgroup_find(mounts_of(headroom), id,
				   process->alive ? cgroup_of(process->pid).path : process->cgroup);
		remember(&headroom->cgroup_paths, id, path ? path : unseen);
	}
	return path == unseen ? NULL : path;
}

static void name_owner(struct headroom *headroom, const struct process *process,
		       const struct usage *usage, struct limit *limit)
{
	if (limit->kind == LIMIT_NPROC) {
		limit->owner = headroom_user_name(headroom, usage->uid);
	} else if (limit->kind == LIMIT_CGROUP_PIDS) {
		const char *path = cgroup_path(headroom, process, usage->cgroup_id);

		limit->owner = path ? unit_title(path) : NULL;
	}
}

/* Where there is no BPF to do it. False if the row must wait for its turn. */
static bool read_cgroup(struct headroom *headroom, const struct table *table,
			struct process *process)
{
	bool due = !process->limit.kind || (process->id + table->refreshes) % IDLE_REFRESHES == 0;

	if (!process->diagnosis && (!due || headroom->usages >= USAGES_AT_ONCE))
		return false;
	headroom->usages++;
	cgroup_read_usage(mounts_of(headroom), cgroup_of(process->pid).path, &process->usage);
	return true;
}

static void find_refusal(struct headroom *headroom, struct process *process)
{
	struct diagnosis *diagnosis = diagnosis_of(process);
	const struct failure *failure = &process->failure;
	struct machine_limits machine = headroom->machine;

	if (diagnosis->refused_ns == failure->time_ns)
		return;
	machine.tasks = MAX(machine.tasks, failure->machine_tasks);
	diagnosis->refused_ns = failure->time_ns;
	diagnosis->refused =
		failure->error == EAGAIN || failure->error == ENOMEM
			? limit_refusing(&failure->usage, &machine, failure->stack_size)
			: limit_of(LIMIT_NONE, &failure->usage, &machine);
	name_owner(headroom, process, &failure->usage, &diagnosis->refused);
}

static bool was_refused(const struct process *process)
{
	return process->recent.failed && process->diagnosis && process->diagnosis->refused.kind;
}

static void find_limit(struct headroom *headroom, const struct table *table,
		       struct process *process)
{
	if (process->recent.failed)
		find_refusal(headroom, process);
	if (!process->alive && was_refused(process)) {
		process->limit = process->diagnosis->refused;
		return;
	}
	if (!process->alive && process->limit.kind) {
		process->limit.time_left_ns = -1;
		return;
	}
	if (process->alive && table->sight == SIGHT_PROC && !read_cgroup(headroom, table, process))
		return;
	process->limit = limit_nearest(&process->usage, &headroom->machine);
	if (process->total.spawned || limit_percent(&process->limit) >= NAMED_FROM_PERCENT)
		name_owner(headroom, process, &process->usage, &process->limit);
}

static bool is_near(const struct limit *limit)
{
	return limit->kind && limit_percent(limit) >= LIMIT_NEAR_PERCENT;
}

/* The same for all processes that share the limit. */
static uint64_t limit_key(const struct limit *limit)
{
	return hash_mix(limit->kind, (uintptr_t)limit->owner);
}

static void note_if_largest(struct headroom *headroom, struct process *process)
{
	uint64_t key = limit_key(&process->limit);
	const struct process *largest = hash_get(&headroom->largest, key);

	if (!largest || process->threads > largest->threads ||
	    (process->threads == largest->threads && process->start_ns < largest->start_ns))
		hash_put(&headroom->largest, key, process);
}

static bool has_finding(const struct process *process, enum finding_id id)
{
	vec_each(finding, &process->findings)
		if (finding->id == id)
			return true;
	return false;
}

static bool answers_for_limit(const struct headroom *headroom, const struct process *process)
{
	const struct limit *limit = &process->limit;
	int64_t threads = process->threads;

	if (!process->alive && has_finding(process, FINDING_NEAR_LIMIT))
		return is_near(limit);
	return is_near(limit) &&
	       (!limit_counts_tasks(limit->kind) || process->recent.spawned ||
		process->recent.failed || (threads > 1 && threads >= limit->used / 10) ||
		hash_get(&headroom->largest, limit_key(limit)) == process);
}

static void take_census(struct headroom *headroom, const struct process *process,
			const struct limit *limit, const struct usage *usage)
{
	struct census_filter filter = { .by_user = limit->kind == LIMIT_NPROC, .uid = usage->uid };
	uint64_t began_ns = clock_now();

	pthread_mutex_unlock(headroom->model_lock);
	if (limit->kind == LIMIT_CGROUP_PIDS)
		filter.cgroup = cgroup_path(headroom, process, usage->cgroup_id);
	census_crowd(&filter, &headroom->crowd);
	pthread_mutex_lock(headroom->model_lock);
	headroom->crowd.kind = limit->kind;
	headroom->crowd.used = limit->used;
	headroom->crowd_key = limit_key(limit);
	headroom->next_census_ns = began_ns + CENSUS_REST * (clock_now() - began_ns);
	headroom->censuses++;
}

/* Looks for who holds a limit on tasks, where the process's own threads do not explain its use. */
static void find_crowd(struct headroom *headroom, const struct process *process)
{
	struct diagnosis *diagnosis = process->diagnosis;
	bool refused = was_refused(process);
	const struct limit *limit = refused ? &diagnosis->refused : &process->limit;
	const struct usage *usage = refused ? &process->failure.usage : &process->usage;
	bool known = diagnosis->crowd.kind == limit->kind;

	if (!process->alive && known)
		return;
	if (!limit_counts_tasks(limit->kind) || usage->threads > limit->used * 3 / 4) {
		diagnosis->crowd = (struct crowd){ 0 };
		return;
	}

	bool at_hand = headroom->crowd_key == limit_key(limit);
	bool reached = limit->used >= limit->max && diagnosis->crowd.used < limit->max;
	bool urgent = (!known || reached) && !(at_hand && headroom->crowd.used == limit->used);

	if ((urgent || clock_now() >= headroom->next_census_ns) &&
	    headroom->censuses < CENSUSES_AT_ONCE)
		take_census(headroom, process, limit, usage);
	if (headroom->crowd_key == limit_key(limit))
		diagnosis->crowd = headroom->crowd;
}

/* Reading a process's mappings waits for as long as one of its threads is changing them. */
static void survey_stacks(struct headroom *headroom, struct process *process)
{
	struct stack_survey survey = diagnosis_of(process)->survey;

	survey.threads = process->threads;
	pthread_mutex_unlock(headroom->model_lock);
	limits_survey_stacks(process->pid, &survey);
	pthread_mutex_lock(headroom->model_lock);
	process->diagnosis->survey = survey;
	headroom->surveys++;
}

static void diagnose(struct headroom *headroom, const struct table *table, struct process *process)
{
	struct circumstances circumstances = {
		.table = table,
		.machine = &headroom->machine,
		.answers_for_limit = answers_for_limit(headroom, process),
	};

	if (headroom->surveys < SURVEYS_AT_ONCE && diagnosis_wants_survey(process))
		survey_stacks(headroom, process);
	if (!process->diagnosis && !process->total.spawned && !circumstances.answers_for_limit)
		return;
	/* One that ended before its first refresh was never identified. */
	if (!process->user)
		process->user = headroom_user_name(headroom, process->usage.uid);
	diagnosis_of(process);
	if (circumstances.answers_for_limit || was_refused(process))
		find_crowd(headroom, process);
	diagnosis_update(process, &circumstances);
}

void headroom_update(struct headroom *headroom, struct table *table)
{
	const struct machine_limits *machine = &headroom->machine;

	headroom->machine = limits_read_machine();
	headroom->surveys = headroom->censuses = headroom->usages = 0;
	table->tasks = machine->tasks;
	table->tasks_max = MIN(machine->threads_max, machine->pid_max);
	vec_each(process, &table->processes) {
		if (!column_row_is_listed(*process))
			continue;
		find_limit(headroom, table, *process);
		if ((*process)->alive && is_near(&(*process)->limit))
			note_if_largest(headroom, *process);
	}
	vec_each(process, &table->processes)
		if (column_row_is_listed(*process))
			diagnose(headroom, table, *process);
	hash_free(&headroom->largest, NULL);
}
