#include "monitor/headroom.h"

#include <errno.h>

#include "model/column.h"
#include "proc/cgroup.h"
#include "proc/limit_users.h"
#include "proc/limits.h"
#include "proc/unit.h"
#include "util/clock.h"

enum {
	/* A limit's owner is looked up from here on, or once the process has a diagnosis. */
	NAMED_FROM_PERCENT = 50,
	MOST_PATHS = 4096,
	/* What one refresh may ask for, so that thousands of rows cannot hold it up. */
	SURVEYS_AT_ONCE = 2,
	SEARCHES_AT_ONCE = 2,
	USAGES_AT_ONCE = 256,
	/* Without BPF an idle row's cgroup is read again after so many refreshes. */
	IDLE_REFRESHES = 32,
	/* A search is repeated only after so many times as long as the last one took. */
	SEARCH_REST = 100,
};

/* Stands in the cache for a cgroup that we cannot see, or are still looking for. */
static const char unseen[] = "";

struct headroom {
	const struct parts *parts;
	struct processes *processes;
	struct users *users;
	struct machine_limits machine;
	struct hash cgroup_paths; /* by id; interned */

	/* The latest search, which serves every process under that limit. */
	struct limit_users limit_users;
	uint64_t limit_users_key, next_search_ns;
	bool search_posted;

	/* Of the present refresh. */
	struct hash largest; /* by limit_key(), the process with most threads under a near limit */
	struct hash asked;   /* by process id and kind of job */
	int surveys, searches, usages;
};

/* One of the four things that take files to learn. */
struct headroom_job {
	struct job job;
	struct headroom *headroom;
	uint64_t process_id;
	pid_t pid;	    /* 0 once it has ended */
	const char *cgroup; /* its own, where known */
	struct limit limit;
	struct usage usage;

	const char *path;
	struct stack_survey survey;
	struct limit_users limit_users;
	uint64_t took_ns;
};

struct headroom *headroom_new(const struct parts *parts, struct processes *processes,
			      struct users *users)
{
	return xmemdup(&(struct headroom){ .parts = parts, .processes = processes, .users = users },
		       sizeof(struct headroom));
}

void headroom_free(struct headroom *headroom)
{
	hash_free(&headroom->cgroup_paths, NULL);
	hash_free(&headroom->largest, NULL);
	hash_free(&headroom->asked, NULL);
	free(headroom);
}

static void post(struct headroom *headroom, const struct job_ops *ops,
		 const struct process *process, const struct usage *usage,
		 const struct limit *limit)
{
	struct headroom_job job = { .job = { .ops = ops, .subject = process->id },
				    .headroom = headroom,
				    .process_id = process->id,
				    .pid = process->alive ? process->pid : 0,
				    .cgroup = process->cgroup,
				    .limit = *limit,
				    .usage = *usage };

	jobs_post(headroom->parts->lookups, xmemdup(&job, sizeof(job)));
}

/* True the first time in a refresh. */
static bool is_new_request(struct headroom *headroom, const struct job_ops *ops,
			   const struct process *process)
{
	return !hash_put(&headroom->asked, hash_mix((uintptr_t)ops, process->id), headroom);
}

/* NULL if the job did not run, or the row has gone. */
static struct process *row_of(const struct job *job, bool ran)
{
	const struct headroom_job *asked = (const struct headroom_job *)job;
	struct tracked *tracked = processes_by_id(asked->headroom->processes, asked->process_id);

	return ran && tracked ? &tracked->process : NULL;
}

static void find_path(struct job *job, void *mounts)
{
	struct headroom_job *asked = (struct headroom_job *)job;

	asked->path = cgroup_find(mounts, asked->usage.cgroup_id,
				  asked->pid ? cgroup_of(asked->pid).path : asked->cgroup);
}

static void take_path(struct job *job, bool ran)
{
	const struct headroom_job *asked = (struct headroom_job *)job;
	struct hash *paths = &asked->headroom->cgroup_paths;

	if (!ran)
		hash_take(paths, asked->usage.cgroup_id);
	else if (asked->path)
		hash_put(paths, asked->usage.cgroup_id, (void *)asked->path);
}

static const char *cgroup_path(struct headroom *headroom, const struct process *process,
			       const struct usage *usage)
{
	static const struct job_ops ops = { find_path, take_path, NULL };
	const char *path = hash_get(&headroom->cgroup_paths, usage->cgroup_id);

	if (path)
		return path == unseen ? NULL : path;
	if (headroom->cgroup_paths.count >= MOST_PATHS)
		hash_free(&headroom->cgroup_paths, NULL);
	hash_put(&headroom->cgroup_paths, usage->cgroup_id, (void *)unseen);
	post(headroom, &ops, process, usage, &process->limit);
	return NULL;
}

static void name_owner(struct headroom *headroom, const struct process *process,
		       const struct usage *usage, struct limit *limit)
{
	if (limit->kind == LIMIT_NPROC) {
		limit->owner = users_name(headroom->users, usage->uid);
	} else if (limit->kind == LIMIT_CGROUP_PIDS) {
		const char *path = cgroup_path(headroom, process, usage);

		limit->owner = path ? unit_title(path) : NULL;
	}
}

static void read_usage(struct job *job, void *mounts)
{
	struct headroom_job *asked = (struct headroom_job *)job;

	cgroup_read_usage(mounts, cgroup_of(asked->pid).path, &asked->usage);
}

static void take_usage(struct job *job, bool ran)
{
	const struct usage *read = &((struct headroom_job *)job)->usage;
	struct process *process = row_of(job, ran);

	if (!process)
		return;
	process->usage.cgroup_tasks = read->cgroup_tasks;
	process->usage.cgroup_max = read->cgroup_max;
	process->usage.cgroup_id = read->cgroup_id;
	process->usage.own_cgroup_id = read->own_cgroup_id;
}

/* Where there is no BPF to do it. False if the row must wait for its turn. */
static bool read_cgroup(struct headroom *headroom, const struct process *process)
{
	static const struct job_ops ops = { read_usage, take_usage, NULL };
	bool due = !process->limit.kind ||
		   (process->id + headroom->parts->table->refreshes) % IDLE_REFRESHES == 0;

	if (hash_get(&headroom->asked, hash_mix((uintptr_t)&ops, process->id)))
		return true;
	if (!process->diagnosis && (!due || headroom->usages >= USAGES_AT_ONCE))
		return false;
	headroom->usages++;
	is_new_request(headroom, &ops, process);
	post(headroom, &ops, process, &process->usage, &process->limit);
	return false;
}

static void find_refusal(struct headroom *headroom, struct process *process)
{
	struct diagnosis *diagnosis = diagnosis_of(process);
	const struct failure *failure = &process->failure;
	struct machine_limits machine = headroom->machine;

	machine.tasks = MAX(machine.tasks, failure->machine_tasks);
	if (diagnosis->refused_ns != failure->time_ns)
		diagnosis->refused =
			failure->error == EAGAIN || failure->error == ENOMEM
				? limit_refusing(&failure->usage, &machine, failure->stack_size)
				: limit_of(LIMIT_NONE, &failure->usage, &machine);
	diagnosis->refused_ns = failure->time_ns;
	name_owner(headroom, process, &failure->usage, &diagnosis->refused);
}

static bool was_refused(const struct process *process)
{
	return process->recent.failed && process->diagnosis && process->diagnosis->refused.kind;
}

static void find_limit(struct headroom *headroom, struct process *process)
{
	if (process->recent.failed)
		find_refusal(headroom, process);
	if (!process->alive && was_refused(process)) {
		process->limit = process->diagnosis->refused;
		return;
	}
	if (process->alive && !headroom->parts->probe->with_bpf && !read_cgroup(headroom, process))
		return;
	if (process->alive || !process->limit.kind)
		process->limit = limit_nearest(&process->usage, &headroom->machine);
	process->limit.time_left_ns = -1;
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

static void search_limit_users(struct job *job, void *mounts)
{
	struct headroom_job *asked = (struct headroom_job *)job;
	struct limit_users_filter filter = { .by_user = asked->limit.kind == LIMIT_NPROC,
					     .uid = asked->usage.uid };
	uint64_t began_ns = clock_now();

	if (asked->limit.kind == LIMIT_CGROUP_PIDS) {
		find_path(job, mounts);
		filter.cgroup = asked->path;
	}
	limit_users_find(&filter, &asked->limit_users);
	asked->took_ns = clock_now() - began_ns;
}

static void take_limit_users(struct job *job, bool ran)
{
	const struct headroom_job *asked = (struct headroom_job *)job;
	struct headroom *headroom = asked->headroom;

	headroom->search_posted = false;
	if (!ran)
		return;
	headroom->limit_users = asked->limit_users;
	headroom->limit_users.kind = asked->limit.kind;
	headroom->limit_users.used = asked->limit.used;
	headroom->limit_users_key = limit_key(&asked->limit);
	headroom->next_search_ns = headroom->parts->now() + SEARCH_REST * asked->took_ns;
}

/* Looks for who holds a limit on tasks, where the process's own threads do not explain its use. */
static void find_limit_users(struct headroom *headroom, const struct process *process)
{
	static const struct job_ops ops = { search_limit_users, take_limit_users, NULL };
	struct diagnosis *diagnosis = process->diagnosis;
	bool refused = was_refused(process);
	const struct limit *limit = refused ? &diagnosis->refused : &process->limit;
	const struct usage *usage = refused ? &process->failure.usage : &process->usage;
	bool known = diagnosis->limit_users.kind == limit->kind;

	if (!process->alive && known)
		return;
	if (!limit_counts_tasks(limit->kind) || usage->threads > limit->used * 3 / 4) {
		diagnosis->limit_users = (struct limit_users){ 0 };
		return;
	}

	bool at_hand = headroom->limit_users_key == limit_key(limit);
	bool reached = limit->used >= limit->max && diagnosis->limit_users.used < limit->max;
	bool urgent =
		(!known || reached) && !(at_hand && headroom->limit_users.used == limit->used);

	if ((urgent || headroom->parts->now() >= headroom->next_search_ns) &&
	    !headroom->search_posted && headroom->searches < SEARCHES_AT_ONCE) {
		headroom->search_posted = true;
		headroom->searches++;
		post(headroom, &ops, process, usage, limit);
	} else if (at_hand) {
		diagnosis->limit_users = headroom->limit_users;
	}
}

static void survey_stacks(struct job *job, UNUSED void *mounts)
{
	struct headroom_job *asked = (struct headroom_job *)job;

	asked->survey.threads = asked->usage.threads;
	asked->survey.address_space = asked->usage.address_space;
	limits_survey_stacks(asked->pid, &asked->survey);
}

static void take_survey(struct job *job, bool ran)
{
	struct process *process = row_of(job, ran);

	if (process)
		diagnosis_of(process)->survey = ((struct headroom_job *)job)->survey;
}

static bool needs_diagnosis(const struct headroom *headroom, const struct process *process)
{
	return process->diagnosis || process->total.spawned || answers_for_limit(headroom, process);
}

static void gather_evidence(struct headroom *headroom, struct process *process)
{
	static const struct job_ops survey = { survey_stacks, take_survey, NULL };

	if (headroom->surveys < SURVEYS_AT_ONCE && !process->unreadable &&
	    diagnosis_wants_survey(process) && is_new_request(headroom, &survey, process)) {
		headroom->surveys++;
		post(headroom, &survey, process, &process->usage, &process->limit);
	}
	if (!needs_diagnosis(headroom, process))
		return;
	process->user = users_name(headroom->users, process->usage.uid);
	diagnosis_of(process);
	if (answers_for_limit(headroom, process) || was_refused(process))
		find_limit_users(headroom, process);
}

void headroom_begin(struct headroom *headroom, const struct machine_limits *machine)
{
	struct table *table = headroom->parts->table;

	headroom->machine = *machine;
	headroom->surveys = headroom->searches = headroom->usages = 0;
	hash_free(&headroom->asked, NULL);
	table->tasks = machine->tasks;
	table->tasks_max =
		machine->inner ? machine->threads_max : MIN(machine->threads_max, machine->pid_max);
}

void headroom_gather(struct headroom *headroom)
{
	struct table *table = headroom->parts->table;

	hash_free(&headroom->largest, NULL);
	vec_each(process, &table->processes) {
		if (!column_row_is_listed(*process))
			continue;
		find_limit(headroom, *process);
		if ((*process)->alive && is_near(&(*process)->limit))
			note_if_largest(headroom, *process);
	}
	vec_each(process, &table->processes)
		if (column_row_is_listed(*process))
			gather_evidence(headroom, *process);
}

void headroom_diagnose(struct headroom *headroom)
{
	struct table *table = headroom->parts->table;

	vec_each(process, &table->processes)
		if (column_row_is_listed(*process) && needs_diagnosis(headroom, *process))
			diagnosis_update(*process, &(struct circumstances){
							   .table = table,
							   .machine = &headroom->machine,
							   .answers_for_limit = answers_for_limit(
								   headroom, *process),
						   });
}
