#include "monitor/machine.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include "monitor/scope.h"
#include "proc/cgroup.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/intern.h"

/* The kernel takes some tens of milliseconds to remove each probe. */
#define REMOVAL_NS (400 * NS_PER_MS)

enum {
	EVENT_RING_BYTES = 2 << 20,
};

struct machine {
	struct parts parts;
	struct reader_setup setup;
	int wake_fd;
	atomic_bool named;
	bool has_probes; /* after it was closed */
};

/* Those that were closed and could not be freed. */
static VEC(struct machine *) left;

struct parts *machine_parts(struct machine *machine)
{
	return &machine->parts;
}

int machine_wake_fd(const struct machine *machine)
{
	return machine->wake_fd;
}

void machine_wake(struct machine *machine)
{
	eventfd_write(machine->wake_fd, 1);
}

static void wake(void *machine)
{
	machine_wake(machine);
}

static void note_names(void *context)
{
	struct machine *machine = context;

	if (!atomic_exchange(&machine->named, true))
		machine_wake(machine);
}

bool machine_take_named(struct machine *machine)
{
	return atomic_exchange(&machine->named, false);
}

static void *open_reader(void *setup)
{
	return local_reader.open(setup);
}

static void close_reader(void *reader)
{
	local_reader.close(reader);
}

static void *read_mounts(UNUSED void *setup)
{
	cgroup_mounts *mounts = xcalloc(1, sizeof(*mounts));

	cgroup_read_mounts(mounts);
	return mounts;
}

static void free_mounts(void *mounts)
{
	vec_free((cgroup_mounts *)mounts);
	free(mounts);
}

static struct probe *open_without_bpf(const struct scope *scope, const struct abi_scope *translated)
{
	struct probe *probe = scope->held ? probe_open_perf(translated, NULL, &scope->held, 1)
					  : probe_open_perf(translated, scope->cgroup, scope->pids,
							    scope->pid_count);

	return probe ?: probe_open_proc(translated, scope->cgroup);
}

static bool open_probe(struct parts *parts, struct error *err)
{
	const struct monitor_options *options = parts->options;
	struct spawns_options wanted = {
		.counting = options->counting,
		/* The screen, which asks for events, has a key that turns latency on. */
		.probing = options->counting && (options->latency || options->events),
		.stacks = options->stacks,
		.event_ring_bytes = options->events ? EVENT_RING_BYTES : 0,
	};

	if (!scope_translate(&options->scope, &wanted.scope, err))
		return false;
	parts->probe = probe_open_bpf(&wanted, err);
	if (parts->probe || options->needs_bpf || file_descriptors_are_short())
		return parts->probe;
	parts->why_no_bpf = intern(err->text);
	*err = (struct error){ 0 };
	parts->probe = open_without_bpf(&options->scope, &wanted.scope);
	return true;
}

struct machine *machine_open(const struct monitor_options *options, struct error *err)
{
	struct machine *machine = xcalloc(1, sizeof(*machine));
	struct parts *parts = &machine->parts;

	*parts = (struct parts){ .options = options, .now = clock_now, .reader = &local_reader };
	if (!open_probe(parts, err)) {
		free(machine);
		return NULL;
	}

	struct spawns *spawns = parts->probe->with_bpf ? probe_spawns(parts->probe) : NULL;

	machine->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (spawns)
		parts->planter =
			planter_new(spawns, &(struct planter_options){
						    .shared = scope_shares_probes(&options->scope),
						    .held = options->scope.held,
						    .held_program = options->scope.held_program,
						    .changed = wake,
						    .context = machine,
					    });
	machine->setup = (struct reader_setup){ spawns, parts->planter, note_names, machine };
	parts->reads = jobs_new(&(struct jobs_options){ .name = "reader",
							.open = open_reader,
							.close = close_reader,
							.setup = &machine->setup,
							.wake = wake,
							.wake_context = machine });
	parts->lookups = jobs_new(&(struct jobs_options){ .name = "lookups",
							  .open = read_mounts,
							  .close = free_mounts,
							  .setup = NULL,
							  .wake = wake,
							  .wake_context = machine });
	return machine;
}

static bool await_removal(struct planter *planter, uint64_t deadline_ns)
{
	while (planter_status(planter).busy && clock_now() < deadline_ns)
		usleep(1000);
	return planter_status(planter).empty;
}

void machine_close(struct machine *machine)
{
	struct parts *parts = &machine->parts;
	uint64_t deadline_ns = clock_now() + REMOVAL_NS;

	if (parts->planter)
		planter_turn(parts->planter, false);

	bool all_joined = jobs_free(parts->reads);

	all_joined &= jobs_free(parts->lookups);
	machine->has_probes = parts->planter && !await_removal(parts->planter, deadline_ns);
	if (!all_joined || machine->has_probes) {
		if (parts->probe->with_bpf)
			spawns_detach(probe_spawns(parts->probe));
		vec_push(&left, machine);
		return;
	}
	if (parts->planter) {
		planter_close(parts->planter);
		planter_free(parts->planter);
	}
	parts->probe->ops->close(parts->probe);
	close(machine->wake_fd);
	free(machine);
}

void machine_remove_probes_left(void)
{
	vec_each(machine, &left)
		if ((*machine)->has_probes)
			planter_close((*machine)->parts.planter);
}
