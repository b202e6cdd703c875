#include "monitor/modules.h"

#include "monitor/sites.h"

static void leave_image(void *context, struct tracked *tracked)
{
	struct modules *modules = context;

	creations_seal(modules->creations, tracked);
	threads_forget(tracked);
	details_outdate(tracked);
}

static void take_image(void *context, struct tracked *tracked, uint64_t since_ns)
{
	inspect_new_image(((struct modules *)context)->inspector, tracked, since_ns);
}

static void lose_leader(void *context, struct tracked *tracked)
{
	inspect_without_leader(((struct modules *)context)->inspector, tracked);
}

struct forget_job {
	struct job job;
	const struct reader_ops *reader;
	uint64_t process_id;
};

static void forget(struct job *job, void *reader)
{
	const struct forget_job *asked = (struct forget_job *)job;

	asked->reader->forget(reader, asked->process_id);
}

static void end(void *context, struct tracked *tracked)
{
	static const struct job_ops ops = { forget, NULL, NULL };
	const struct parts *parts = ((struct modules *)context)->parts;
	struct forget_job job = { .job = { .ops = &ops },
				  .reader = parts->reader,
				  .process_id = tracked->process.id };

	if (tracked->threads || tracked->creations || tracked->process.runtime)
		jobs_post(parts->reads, xmemdup(&job, sizeof(job)));
	if (parts->planter)
		planter_forget(parts->planter, tracked->process.pid);
	parts->probe->ops->forget_process(parts->probe, &tracked->key);
	counts_end(tracked);
	creations_forget(tracked);
	sites_forget(parts->probe, tracked);
	inspect_forget(tracked);
	threads_forget(tracked);
	findings_remove(&tracked->process.findings, FINDING_FROM_WAITS);
}

static void release(UNUSED void *context, struct tracked *tracked)
{
	counts_forget(tracked);
	creations_forget(tracked);
	details_forget(tracked);
	sites_forget(NULL, tracked);
	inspect_forget(tracked);
	threads_forget(tracked);
}

static void take_record(void *context, const struct abi_record *record, size_t size)
{
	struct modules *modules = context;

	modules->exit_heard |= record->kind == ABI_EXIT;
	if (record->kind <= ABI_EXIT)
		processes_take_record(modules->processes, (const struct abi_life_record *)record);
	else
		creations_take_record(modules->creations, record, size);
}

static void take_event(void *context, const struct abi_event *event)
{
	events_take_raw(((struct modules *)context)->events, event);
}

uint64_t modules_drain(struct modules *modules)
{
	struct probe *probe = modules->parts->probe;

	if (probe->exact)
		modules->drained |= probe->ops->drain(
			probe, &(struct probe_listener){ take_record, take_event, modules });
	return creations_run(modules->creations);
}

static void drain(void *modules)
{
	modules_drain(modules);
}

void modules_open(struct modules *modules, const struct parts *parts)
{
	struct process_hooks hooks = {
		leave_image, take_image, lose_leader, end, release, modules
	};
	struct processes *processes = processes_new(parts, &hooks);

	*modules = (struct modules){ .parts = parts,
				     .processes = processes,
				     .users = users_new(parts) };
	modules->details = details_new(parts, processes, modules->users);
	modules->counts = counts_new(parts, processes);
	modules->inspector = inspector_new(parts, processes);
	modules->creations = creations_new(parts, processes, modules->inspector, modules->details);
	modules->events = events_new(parts, processes);
	modules->headroom = headroom_new(parts, processes, modules->users);
	modules->refresh = refresh_new(
		&(struct refresh_steps){ parts, processes, modules->counts, modules->creations,
					 modules->details, modules->headroom, drain, modules });
	modules->ticks = ticks_new(parts, processes, modules->inspector, modules->details);
	modules->looks = looks_new(parts, processes, modules->inspector, modules->ticks);
	modules->stalls = stalls_new(parts, processes);
}

void modules_close(struct modules *modules)
{
	stalls_free(modules->stalls);
	looks_free(modules->looks);
	ticks_free(modules->ticks);
	refresh_free(modules->refresh);
	headroom_free(modules->headroom);
	events_free(modules->events);
	processes_free(modules->processes);
	creations_free(modules->creations);
	inspector_free(modules->inspector);
	counts_free(modules->counts);
	details_free(modules->details);
	users_free(modules->users);
}

void modules_reset(struct modules *modules)
{
	struct tracked *tracked;

	hash_each(tracked, processes_all(modules->processes)) {
		creations_forget(tracked);
		sites_reset(tracked);
	}
	counts_reset(modules->counts);
	looks_reset(modules->looks);
}
