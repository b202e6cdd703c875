/* The probe that BPF answers. */
#include <stdlib.h>

#include "probe/probe.h"
#include "util/alloc.h"
#include "util/clock.h"

/* A wake-up costs the target microseconds, so rings are polled until they are empty for so long. */
#define POLLING_NS (10 * NS_PER_MS)

struct bpf_probe {
	struct probe probe;
	struct spawns *spawns;
	const struct probe_listener *listener; /* during a drain */
	uint64_t found_ns;		       /* when a drain last found something */
};

struct spawns *probe_spawns(struct probe *probe)
{
	return ((struct bpf_probe *)probe)->spawns;
}

static void close_probe(struct probe *probe)
{
	spawns_close(probe_spawns(probe));
	free(probe);
}

static void invite(struct probe *probe, pid_t pid, bool on)
{
	spawns_invite(probe_spawns(probe), pid, on);
}

static bool list_processes(struct probe *probe, process_fn *visit, void *context)
{
	return spawns_list_processes(probe_spawns(probe), visit, context);
}

static void each_activity(struct probe *probe, activity_fn *visit, void *context)
{
	spawns_each_activity(probe_spawns(probe), visit, context);
}

static void forget_process(struct probe *probe, const struct abi_process_key *key)
{
	spawns_forget_process(probe_spawns(probe), key);
}

static struct probe_totals totals(struct probe *probe)
{
	const struct spawns *spawns = probe_spawns(probe);

	return (struct probe_totals){ .lost = spawns_lost(spawns),
				      .events_lost = spawns_events_lost(spawns),
				      .forked = spawns_forked(spawns) };
}

static void pass_record(void *context, const struct abi_record *record, size_t size)
{
	const struct probe_listener *listener = ((struct bpf_probe *)context)->listener;

	listener->on_record(listener->context, record, size);
}

static void pass_event(void *context, const struct abi_event *event)
{
	const struct probe_listener *listener = ((struct bpf_probe *)context)->listener;

	listener->on_event(listener->context, event);
}

static bool drain_both(struct spawns *spawns)
{
	bool any = spawns_drain_events(spawns);

	return spawns_drain_records(spawns) || any;
}

static bool drain(struct probe *probe, const struct probe_listener *listener)
{
	struct bpf_probe *bpf = (struct bpf_probe *)probe;
	struct spawns *spawns = bpf->spawns;

	bpf->listener = listener;
	if (drain_both(spawns))
		bpf->found_ns = clock_now();

	bool polling = clock_now() - bpf->found_ns < POLLING_NS;

	spawns_promise_return(spawns, polling);
	/* What came just before the promise was withdrawn has sent no wake-up. */
	return polling || drain_both(spawns);
}

static void want_events(struct probe *probe, bool on)
{
	spawns_want_events(probe_spawns(probe), on);
}

static void want_forks(struct probe *probe, bool on)
{
	spawns_want_forks(probe_spawns(probe), on);
}

static void each_route(struct probe *probe, route_fn *visit, void *context)
{
	spawns_each_route(probe_spawns(probe), visit, context);
}

static void forget_route(struct probe *probe, uint64_t id)
{
	spawns_forget_route(probe_spawns(probe), id);
}

static bool birth(struct probe *probe, uint32_t kernel_tid, struct abi_birth *out)
{
	return spawns_birth(probe_spawns(probe), kernel_tid, out);
}

static void set_plan(struct probe *probe, const struct abi_process_key *key,
		     const struct abi_plan *plan)
{
	spawns_set_plan(probe_spawns(probe), key, plan);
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
	.want_events = want_events,
	.want_forks = want_forks,
	.each_route = each_route,
	.forget_route = forget_route,
	.birth = birth,
	.set_plan = set_plan,
};

struct probe *probe_open_bpf(const struct spawns_options *options, struct error *err)
{
	struct bpf_probe *bpf = xcalloc(1, sizeof(*bpf));
	struct spawns_options wanted = *options;

	wanted.on_record = pass_record;
	wanted.on_event = pass_event;
	wanted.context = bpf;
	bpf->spawns = spawns_open(&wanted, err);
	if (!bpf->spawns) {
		free(bpf);
		return NULL;
	}
	bpf->probe = (struct probe){
		.ops = &ops,
		.exact = true,
		.with_bpf = true,
		.fds = { spawns_records_fd(bpf->spawns), spawns_events_fd(bpf->spawns) },
	};
	return &bpf->probe;
}
