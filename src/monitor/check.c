#include "monitor/check.h"

#include <pthread.h>
#include <unistd.h>

#include "monitor/monitor.h"
#include "probe/features.h"
#include "probe/perf_trap.h"
#include "probe/sampler.h"
#include "probe/task_records.h"
#include "util/clock.h"
#include "util/i18n.h"
#include "util/intern.h"

enum {
	SAMPLE_TRIES = 500,
};

struct report {
	struct capability *results;
	size_t count, most;
};

static void add(struct report *report, const char *name, bool works, bool essential,
		const char *detail)
{
	if (report->count < report->most)
		report->results[report->count++] =
			(struct capability){ intern(name), works, essential, intern(detail) };
}

static void *do_nothing(void *argument)
{
	return argument;
}

static void check_spawns(struct report *report, struct monitor *monitor)
{
	pthread_t thread;

	monitor_await_start(monitor, NEVER);

	bool tried =
		!pthread_create(&thread, NULL, do_nothing, NULL) && !pthread_join(thread, NULL);

	monitor_settle(monitor, NULL);

	const struct table *table = source_snapshot(monitor_source(monitor));
	bool counted = !tried || table->total.spawned;
	bool timed = table->sight == SIGHT_LATENCY && (!tried || table->total.timed);
	const char *cause = table->notices.count
				    ? table->notices.at[0]
				    : _("pthread_create was not found in the C library");

	table_release(table);
	add(report, _("spawn counts"), counted, true,
	    counted ? _("scheduler tracepoints")
		    : _("the tracepoints saw no thread: try a distribution's kernel"));
	add(report, _("latency and failures"), timed, false,
	    timed ? _("entry and return probes in pthread_create") : cause);
}

static bool has_samples(struct source *source)
{
	source_dispatch(source);

	struct profile *profile = source->ops->take_samples(source);
	bool any = profile && profile->total > profile->cut;

	profile_free(profile);
	return any;
}

static bool try_sampling(struct source *source, struct error *err)
{
	const struct table *table = source_snapshot(source);
	struct focus self = { .process_id = table_find_pid(table, getpid())->id };

	table_release(table);
	if (!source->ops->sample(source, &self, err))
		return false;
	for (int i = 0; i < SAMPLE_TRIES; i++, usleep(10000))
		if (has_samples(source))
			return true;
	return error_set(err, _("no stack could be read: it needs "
				"CAP_SYS_PTRACE, so run it with sudo"));
}

static void check_sampling(struct report *report, struct monitor *monitor)
{
	struct error err;
	struct sampler *sampler = sampler_open_bpf(monitor_spawns(monitor), &err);
	bool works = sampler && try_sampling(monitor_source(monitor), &err);

	add(report, _("stack sampling"), works, false,
	    !works ? err.text
	    : sampler_lists_by_process(sampler)
		    ? _("a task iterator for each process")
		    : _("one task iterator over all threads; Linux 6.1 makes it cheaper"));
	if (works)
		add(report, _("running threads"), true, false,
		    features_must_avoid_vmalloc() ? _("copied by the safe route, since a direct "
						      "copy can lock up this kernel")
						  : _("copied directly, in an interrupt"));
	sampler_close(sampler);
}

static void check_without_bpf(struct report *report, struct monitor *monitor)
{
	const struct table *table = source_snapshot(monitor_source(monitor));
	struct task_records *records = task_records_open(true);
	const char *refused = _("the kernel refuses perf events: run it with sudo");
	struct perf_trap trap;
	struct error err;
	bool exact = table->sight != SIGHT_PROC, trapped = perf_trap_set(&trap, getpid());
	bool sampled = try_sampling(monitor_source(monitor), &err);

	table_release(table);
	if (records)
		task_records_close(records);
	if (trapped)
		perf_trap_remove(&trap);
	add(report, _("spawn counts"), exact, false,
	    records ? _("perf's task records")
	    : exact ? _("perf's task records, for your own PIDs or a COMMAND")
		    : refused);
	add(report, _("latency and failures"), false, false, _("need BPF, as do sites and events"));
	add(report, _("stack sampling"), sampled, false,
	    sampled ? _("through /proc, with no kernel frames") : err.text);
	add(report, _("running threads"), trapped, false,
	    trapped ? _("copied by perf, in an interrupt") : refused);
}

size_t check_capabilities(struct capability *results, size_t most)
{
	struct report report = { results, 0, most };
	pid_t self = getpid();
	struct error err;
	struct monitor *monitor = monitor_open(
		&(struct monitor_options){
			.scope = { .pids = &self, .pid_count = 1 },
			.refresh_ns = NS_PER_S,
			.sample_interval_ns = 10 * NS_PER_MS,
			.counting = true,
			.latency = true,
			.stacks = true,
		},
		&err);

	const char *why_no_bpf = monitor ? monitor_why_no_bpf(monitor) : err.text;

	add(&report, _("BPF"), !why_no_bpf, true,
	    why_no_bpf ?: _("programs load, with the kernel's own BTF"));
	if (!monitor)
		return report.count;
	if (why_no_bpf) {
		check_without_bpf(&report, monitor);
		monitor_close(monitor);
		return report.count;
	}
	check_spawns(&report, monitor);
	check_sampling(&report, monitor);

	bool mappings = spawns_sends_mappings(monitor_spawns(monitor)),
	     growing = features_maps_can_grow();

	add(&report, _("names in brief processes"), mappings, false,
	    mappings ? _("mappings are noted in the kernel")
		     : _("a process must outlive a look at /proc; Linux 5.17 lifts that"));
	add(&report, _("room for counts"), true, false,
	    growing ? _("grows to 16,384 spawning processes")
		    : _("fixed at 1,024 spawning processes; Linux 6.1 allows more"));
	monitor_close(monitor);
	return report.count;
}
