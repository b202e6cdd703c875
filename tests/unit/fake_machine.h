/*
 * A machine that is whatever a test says: a probe, a reader and a clock, and a collector on them
 * that is stepped by hand. Nothing here needs privilege, a thread or real time.
 */
#pragma once

#include <errno.h>
#include <string.h>

#include "monitor/collector.h"
#include "unit.h"
#include "util/clock.h"

struct fake_thread {
	struct abi_thread listed;
	const char *function; /* its one frame */
	struct wait wait;
	uint64_t read_switches; /* when the reader last read it; 0 if it never has */
};

struct fake_process {
	struct abi_facts facts;
	struct abi_activity activity;
	bool gone, hides_threads;
	VEC(struct fake_thread) threads;
	int inspections;
};

static struct fake {
	uint64_t now_ns;
	struct fake_process processes[8];
	size_t count;
	VEC(struct abi_life_record) ring;
	bool listing_fails;

	struct monitor_options options;
	struct probe probe;
	struct parts parts;
	struct collector *collector;
	const struct table *snapshot;
	unsigned int news;
} fake;

static uint64_t fake_now(void)
{
	return fake.now_ns;
}

static struct fake_process *fake_find(pid_t pid)
{
	for (size_t i = fake.count; i--;)
		if ((pid_t)fake.processes[i].facts.key.pid == pid)
			return &fake.processes[i];
	return NULL;
}

static bool fake_list(UNUSED struct probe *probe, process_fn *visit, void *context)
{
	for (size_t i = 0; i < fake.count && !fake.listing_fails; i++)
		if (!fake.processes[i].gone)
			visit(context, &fake.processes[i].facts);
	errno = ENOMEM;
	return !fake.listing_fails;
}

static void fake_each_activity(UNUSED struct probe *probe, activity_fn *visit, void *context)
{
	for (const struct fake_process *each = fake.processes; each < fake.processes + fake.count;
	     each++)
		if (each->activity.tally.spawned)
			visit(context, &each->facts.key, &each->activity);
}

static void fake_forget(UNUSED struct probe *probe, const struct abi_process_key *key)
{
	for (size_t i = 0; i < fake.count; i++)
		if (!memcmp(&fake.processes[i].facts.key, key, sizeof(*key)))
			fake.processes[i].activity = (struct abi_activity){ 0 };
}

static bool fake_drain(UNUSED struct probe *probe, const struct probe_listener *listener)
{
	bool any = fake.ring.count;

	vec_each(record, &fake.ring)
		listener->on_record(listener->context, &record->head, sizeof(*record));
	fake.ring.count = 0;
	return any;
}

static struct probe_totals fake_totals(UNUSED struct probe *probe)
{
	struct probe_totals totals = { 0 };

	for (size_t i = 0; i < fake.count; i++)
		totals.forked += fake.processes[i].facts.forked;
	return totals;
}

static struct machine_limits fake_machine(UNUSED struct probe *probe, double *load)
{
	*load = 0;
	return (struct machine_limits){
		.tasks = 100, .threads_max = 100000, .pid_max = 100000, .max_map_count = 65530
	};
}

static uint64_t fake_cpu_time(UNUSED struct probe *probe, UNUSED pid_t pid)
{
	return 1;
}

static void fake_invite(UNUSED struct probe *probe, UNUSED pid_t pid, UNUSED bool on)
{
}

static void fake_want(UNUSED struct probe *probe, UNUSED bool on)
{
}

static void fake_each_route(UNUSED struct probe *probe, UNUSED route_fn *visit,
			    UNUSED void *context)
{
}

static bool fake_birth(UNUSED struct probe *probe, UNUSED uint32_t tid,
		       UNUSED struct abi_birth *birth)
{
	return false;
}

static const struct probe_ops fake_probe_ops = {
	.invite = fake_invite,
	.list_processes = fake_list,
	.each_activity = fake_each_activity,
	.forget_process = fake_forget,
	.cpu_time = fake_cpu_time,
	.read_machine = fake_machine,
	.totals = fake_totals,
	.drain = fake_drain,
	.want_events = fake_want,
	.want_forks = fake_want,
	.each_route = fake_each_route,
	.birth = fake_birth,
};

static void fake_inspect(UNUSED struct reader *reader, struct inspection *inspection)
{
	fake_find(inspection->image.pid)->inspections++;
	inspection->readable = true;
	inspection->libc = LIBC_STATIC;
}

static struct thread_sample fake_read(struct tick *tick, struct fake_thread *thread)
{
	struct thread_reading *reading = arena_alloc(&tick->storage, sizeof(*reading));
	const struct location *at = location_of(
		0, &(struct frame){ .name = thread->function, .file = "app.c", .module = "/app" },
		1);
	bool has_run = thread->read_switches != thread->listed.switches;

	*reading = (struct thread_reading){
		.stack = has_run ? stack_pool_add(&tick->stacks, &at, 1) : NULL,
		.name = has_run ? thread->listed.comm : NULL,
		.wait = thread->wait,
		.read_ns = fake.now_ns,
	};
	thread->read_switches = thread->listed.switches;
	return (struct thread_sample){ thread->listed, has_run ? THREAD_NEW : THREAD_NEW_WAIT,
				       reading };
}

static void fake_sample(UNUSED struct reader *reader, struct tick *tick,
			UNUSED reader_enter_fn *enter, UNUSED void *context)
{
	tick->time_ns = fake.now_ns;
	vec_each(part, &tick->processes) {
		struct fake_process *process = fake_find(part->image.pid);

		part->listed = !process->hides_threads;
		part->with_parked = false;
		part->first = tick->samples.count;
		part->count = part->listed ? process->threads.count : 0;
		for (size_t i = 0; i < part->count; i++)
			vec_push(&tick->samples, fake_read(tick, &process->threads.at[i]));
	}
}

static void fake_annotate(UNUSED struct reader *reader, UNUSED struct tick *tick)
{
}

static void fake_forget_image(UNUSED struct reader *reader, UNUSED uint64_t process_id)
{
}

static bool fake_tidy(UNUSED struct reader *reader)
{
	return true;
}

static const struct reader_ops fake_reader_ops = {
	.inspect = fake_inspect,
	.sample = fake_sample,
	.annotate = fake_annotate,
	.forget = fake_forget_image,
	.tidy = fake_tidy,
};

/* A reader's context, and an empty list of cgroup mounts. */
static void *fake_open(UNUSED void *setup)
{
	return xcalloc(1, 64);
}

static void fake_wake(UNUSED void *context)
{
}

/* PIDs are above any that Linux gives, so that /proc has nothing under them. */
static struct fake_process *fake_add(pid_t pid, const char *comm)
{
	struct fake_process *process = &fake.processes[fake.count++];

	process->facts = (struct abi_facts){
		.key = { .start_ns = fake.now_ns - 1, .pid = pid },
		.image = { .inode = hash_bytes(comm, strlen(comm)) },
		.tasks = 1,
		.nproc_max = -1,
		.address_space_max = -1,
		.cgroup_tasks = -1,
		.cgroup_max = -1,
	};
	strncpy(process->facts.comm, comm, sizeof(process->facts.comm) - 1);
	return process;
}

static inline struct fake_thread *fake_add_thread(struct fake_process *process, pid_t tid,
						  const char *function, struct wait wait)
{
	struct fake_thread thread = {
		.listed = { .pid = process->facts.key.pid,
			    .tid = tid,
			    .start_ns = 1,
			    .switches = 1,
			    .cpu = -1,
			    .status = ABI_ASLEEP,
			    .ran_ns = fake.now_ns,
			    .comm = "worker" },
		.function = function,
		.wait = wait,
	};

	vec_push(&process->threads, thread);
	process->facts.tasks = process->threads.count;
	return &process->threads.at[process->threads.count - 1];
}

static void fake_step(struct step *step)
{
	*step = collector_step(fake.collector);
	fake.news |= step->news;
	if (!step->snapshot)
		return;
	table_release(fake.snapshot);
	fake.snapshot = step->snapshot;
}

/* Lets so much time pass, and steps the collector whenever it asks for that. */
static void fake_run(uint64_t ns)
{
	uint64_t end_ns = fake.now_ns + ns;
	struct step step;

	for (int at_once = 0; fake_step(&step), step.next_ns <= end_ns;) {
		at_once = step.next_ns <= fake.now_ns ? at_once + 1 : 0;
		assert_true(at_once < 100);
		fake.now_ns = MAX(fake.now_ns, step.next_ns);
	}
	fake.now_ns = end_ns;
}

static void fake_start(void)
{
	struct jobs_options inline_jobs = {
		.open = fake_open, .close = free, .wake = fake_wake, .threadless = true
	};

	fake.probe = (struct probe){ .ops = &fake_probe_ops, .exact = true, .with_bpf = true };
	fake.parts = (struct parts){ .options = &fake.options,
				     .now = fake_now,
				     .probe = &fake.probe,
				     .reader = &fake_reader_ops,
				     .reads = jobs_new(&inline_jobs),
				     .lookups = jobs_new(&inline_jobs) };
	fake.collector = collector_new(&fake.parts, NULL);
	assert_non_null(fake.collector);
	fake_run(0);
}

static int fake_set_up(UNUSED void **state)
{
	fake = (struct fake){ .now_ns = 1000 * NS_PER_S,
			      .options = { .refresh_ns = NS_PER_S,
					   .window_ns = 60 * NS_PER_S,
					   .sample_interval_ns = 100 * NS_PER_MS,
					   .budget_percent = 5,
					   .counting = true,
					   .stacks = true,
					   .looks = true } };
	return 0;
}

static int fake_tear_down(UNUSED void **state)
{
	table_release(fake.snapshot);
	collector_free(fake.collector);
	jobs_free(fake.parts.reads);
	jobs_free(fake.parts.lookups);
	for (size_t i = 0; i < fake.count; i++)
		vec_free(&fake.processes[i].threads);
	vec_free(&fake.ring);
	return 0;
}
