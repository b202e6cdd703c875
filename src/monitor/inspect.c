#include "monitor/inspect.h"

#include "util/clock.h"

/* Inspections follow one another at a third of the image's age, until it is this old. */
#define YOUNG_NS (3 * NS_PER_S)
/* By this age an image has shown whether it holds a runtime. */
#define REVEALED_NS (30 * NS_PER_MS)
#define SHORTEST_GAP_NS (NS_PER_MS / 2)

enum {
	MOST_PROGRAMS = 8192,
	PLAIN_AFTER =
		4, /* inspections of young processes that found the C library and no runtime */
	/* Few, so that what one finds out can spare the next. */
	MOST_AT_ONCE = 4,
};

/* What is known of a program, so that a busy machine's execs of `sh` need no inspection. */
struct program {
	unsigned int plain;
	bool special; /* it needs probes or a plan for each process */
};

struct inspect_of {
	uint64_t due_ns;   /* 0 when none is due */
	uint64_t image_ns; /* when it began to run this image, at the latest */
	uint64_t inspected_ns;
	bool queued, posted, plan_posted;
	bool forced, looked_after_spawn, replant;
	bool planned; /* no better plan is to come */
};

struct inspector {
	const struct parts *parts;
	struct processes *processes;
	bool planting, shared;
	struct hash programs;
	VEC(uint64_t) queue; /* ids of processes, oldest first */
	size_t posted, first_posted;
	bool first_waiting;
};

struct inspect_job {
	struct job job;
	struct inspector *inspector;
	const struct reader_ops *reader;
	bool is_first;
	struct inspection inspection;
};

struct inspector *inspector_new(const struct parts *parts, struct processes *processes)
{
	struct inspector *inspector = xcalloc(1, sizeof(*inspector));

	inspector->parts = parts;
	inspector->processes = processes;
	inspector->shared = scope_shares_probes(&parts->options->scope);
	return inspector;
}

void inspector_free(struct inspector *inspector)
{
	hash_free(&inspector->programs, free);
	vec_free(&inspector->queue);
	free(inspector);
}

static struct inspect_of *state_of(struct tracked *tracked)
{
	if (!tracked->inspect)
		tracked->inspect = xcalloc(1, sizeof(*tracked->inspect));
	return tracked->inspect;
}

static struct program *program_of(struct inspector *inspector, const struct tracked *tracked)
{
	uint64_t key = hash_bytes(&tracked->image, sizeof(tracked->image));
	struct program *program = hash_get(&inspector->programs, key);

	if (program)
		return program;
	if (inspector->programs.count >= MOST_PROGRAMS)
		hash_free(&inspector->programs, free);
	program = xcalloc(1, sizeof(*program));
	hash_put(&inspector->programs, key, program);
	return program;
}

static bool can_skip(struct inspector *inspector, struct tracked *tracked)
{
	const struct program *program = program_of(inspector, tracked);

	return !state_of(tracked)->forced && !program->special && program->plain >= PLAIN_AFTER &&
	       (!inspector->planting || inspector->shared);
}

static void schedule(struct inspector *inspector, struct tracked *tracked, uint64_t time_ns)
{
	if (tracked->forbidden || tracked->exit_seen || !tracked->process.alive ||
	    can_skip(inspector, tracked))
		return;

	struct inspect_of *own = state_of(tracked);

	if (!own->queued)
		vec_push(&inspector->queue, tracked->process.id);
	own->queued = true;
	own->due_ns = time_ns;
	inspector->first_waiting |= !own->inspected_ns;
}

void inspect_new_image(struct inspector *inspector, struct tracked *tracked, uint64_t since_ns)
{
	struct inspect_of *own = state_of(tracked);

	own->image_ns = since_ns;
	own->inspected_ns = 0;
	own->planned = own->looked_after_spawn = false;
	schedule(inspector, tracked, 1);
}

void inspect_without_leader(struct inspector *inspector, struct tracked *tracked)
{
	state_of(tracked)->replant = true;
	/* Not at once: most often the whole process is exiting. */
	schedule(inspector, tracked, inspector->parts->now() + 2 * NS_PER_MS);
}

/* A library may have come by dlopen(), or the thread that a probe was tied to may have ended. */
void inspect_after_spawn(struct inspector *inspector, struct tracked *tracked, bool probed,
			 bool has_runtime)
{
	struct inspect_of *own = state_of(tracked);
	bool orphaned = !probed && inspector->planting && tracked->leader_exited &&
			inspector->parts->now() - own->inspected_ns > NS_PER_S;

	if (own->due_ns || own->posted || (own->looked_after_spawn && !orphaned))
		return;
	own->looked_after_spawn = true;
	if (probed && !has_runtime)
		return;
	own->forced = true;
	own->replant |= orphaned;
	schedule(inspector, tracked, 1);
}

static void run_inspection(struct job *job, void *reader)
{
	struct inspect_job *asked = (struct inspect_job *)job;

	asked->reader->inspect(reader, &asked->inspection);
}

static void take_runtime(struct probe *probe, struct tracked *tracked,
			 const struct inspection *inspection)
{
	if (!inspection->runtime)
		return;
	tracked->process.runtime = inspection->runtime;
	tracked->process.usage.runtime_threads_max = inspection->thread_limit;
	tracked->inspect->planned = inspection->planned || !inspection->wants_plan;
	/* A module may offer a first plan while it still waits for a better one. */
	if (inspection->plan.interp != ABI_INTERP_NONE && probe->with_bpf)
		probe->ops->set_plan(probe, &tracked->key, &inspection->plan);
}

static void take_kind(struct inspector *inspector, struct tracked *tracked,
		      const struct inspection *inspection)
{
	struct inspect_of *own = tracked->inspect;
	struct program *program = program_of(inspector, tracked);
	uint64_t age = own->inspected_ns - MIN(own->inspected_ns, own->image_ns);
	bool has_runtime = inspection->runtime;

	program->special |= has_runtime || inspection->libc == LIBC_STATIC;
	if (inspection->libc != LIBC_NOT_YET)
		program->plain += age > REVEALED_NS ? PLAIN_AFTER : 1;
	if (age < YOUNG_NS && !own->due_ns &&
	    (inspection->libc == LIBC_NOT_YET || (has_runtime ? !own->planned : age < REVEALED_NS)))
		schedule(inspector, tracked, own->inspected_ns + MAX(age / 3, SHORTEST_GAP_NS));
}

static void take_inspection(struct job *job, bool ran)
{
	const struct inspect_job *asked = (struct inspect_job *)job;
	const struct inspection *inspection = &asked->inspection;
	struct inspector *inspector = asked->inspector;
	struct tracked *tracked = processes_by_id(inspector->processes, job->subject);

	inspector->posted -= !inspection->plan_only;
	inspector->first_posted -= asked->is_first;
	if (!tracked || !tracked->inspect)
		return;
	*(inspection->plan_only ? &tracked->inspect->plan_posted : &tracked->inspect->posted) =
		false;
	if (tracked->exit_seen || tracked->execs != inspection->image.execs)
		return;
	if (!ran && !inspection->plan_only)
		schedule(inspector, tracked, inspector->parts->now() + NS_PER_S);
	if (!ran || !inspection->readable)
		return;
	take_runtime(inspector->parts->probe, tracked, inspection);
	if (!inspection->plan_only)
		take_kind(inspector, tracked, inspection);
}

static void post(struct inspector *inspector, struct tracked *tracked, bool plan_only)
{
	static const struct job_ops ops = { run_inspection, take_inspection, NULL };
	struct inspect_job *job = xcalloc(1, sizeof(*job));

	job->job = (struct job){ .ops = &ops, .subject = tracked->process.id };
	job->inspector = inspector;
	job->reader = inspector->parts->reader;
	job->is_first = !plan_only && !tracked->inspect->inspected_ns;
	job->inspection = (struct inspection){
		.image = tracked_image(tracked),
		.plan_only = plan_only,
		.wants_plan = inspector->parts->options->stacks,
		.leader_exited = tracked->leader_exited,
		.replant = tracked->inspect->replant,
	};
	inspector->first_posted += job->is_first;
	jobs_post(inspector->parts->reads, &job->job);
}

void inspect_plan(struct inspector *inspector, struct tracked *tracked, bool if_none)
{
	struct inspect_of *own = state_of(tracked);

	if (own->plan_posted || (if_none && own->planned) || tracked->exit_seen ||
	    tracked->process.unreadable)
		return;
	own->plan_posted = true;
	post(inspector, tracked, true);
}

static void start(struct inspector *inspector, struct tracked *tracked, uint64_t now_ns)
{
	struct inspect_of *own = tracked->inspect;

	own->due_ns = 0;
	if (tracked->exit_seen || can_skip(inspector, tracked))
		return;
	if (tracked->process.unreadable) {
		own->due_ns = now_ns + NS_PER_S;
	} else {
		post(inspector, tracked, false);
		inspector->posted++;
		own->posted = true;
		own->forced = own->replant = false;
	}
	own->inspected_ns = now_ns;
}

void inspect_forget_programs(struct inspector *inspector)
{
	hash_free(&inspector->programs, free);
}

uint64_t inspect_run(struct inspector *inspector)
{
	uint64_t now = inspector->parts->now(), next = NEVER;
	size_t kept = 0;

	if (inspector->posted >= MOST_AT_ONCE)
		return NEVER;
	/* The newest first: a process that has just started is about to create its threads. */
	for (size_t i = inspector->queue.count; i-- && inspector->posted < MOST_AT_ONCE;) {
		struct tracked *tracked =
			processes_by_id(inspector->processes, inspector->queue.at[i]);
		const struct inspect_of *own = tracked ? tracked->inspect : NULL;

		if (own && own->due_ns && own->due_ns <= now && !own->posted)
			start(inspector, tracked, now);
	}
	inspector->first_waiting = false;
	vec_each(id, &inspector->queue) {
		struct tracked *tracked = processes_by_id(inspector->processes, *id);
		struct inspect_of *own = tracked ? tracked->inspect : NULL;

		if (!own || !(own->queued = own->due_ns))
			continue;
		inspector->queue.at[kept++] = *id;
		inspector->first_waiting |= !own->inspected_ns;
		/* One that waits for its turn gets it when an inspection is done. */
		if (own->due_ns > now)
			next = MIN(next, own->due_ns);
	}
	inspector->queue.count = kept;
	return next;
}

bool inspect_is_behind(const struct inspector *inspector)
{
	return inspector->first_waiting || inspector->first_posted;
}

void inspect_set_latency(struct inspector *inspector, bool on)
{
	struct tracked *tracked;

	if (!inspector->parts->planter || on == inspector->planting)
		return;
	inspector->planting = on;
	planter_turn(inspector->parts->planter, on);
	if (!on)
		return;
	inspect_forget_programs(inspector);
	hash_each(tracked, processes_all(inspector->processes))
		schedule(inspector, tracked, 1);
}

void inspect_forget(struct tracked *tracked)
{
	free(tracked->inspect);
	tracked->inspect = NULL;
}
