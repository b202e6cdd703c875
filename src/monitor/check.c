/* Tries each mechanism on threadtop itself, for `threadtop check`. */
#include <unistd.h>

#include "monitor/internal.h"
#include "monitor/sinks.h"
#include "probe/features.h"
#include "util/clock.h"
#include "util/i18n.h"
#include "util/intern.h"

enum {
	SAMPLE_TRIES = 200,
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
	bool tried =
		!pthread_create(&thread, NULL, do_nothing, NULL) && !pthread_join(thread, NULL);

	monitor_settle(monitor);

	const struct table *table = monitor_lock(monitor);
	bool counted = !tried || table->total.spawned;
	bool timed = table->sight == SIGHT_LATENCY && (!tried || table->total.timed);
	const char *cause = table->notices.count
				    ? table->notices.at[0]
				    : _("pthread_create was not found in the C library");

	monitor_unlock(monitor);
	add(report, _("spawn counts"), counted, true,
	    counted ? _("scheduler tracepoints")
		    : _("the tracepoints saw no thread: try a distribution's kernel"));
	add(report, _("latency and failures"), timed, false,
	    timed ? _("entry and return probes in pthread_create") : cause);
}

static bool has_samples(struct monitor *monitor)
{
	monitor_dispatch(monitor);
	monitor_lock(monitor);

	const struct profile *profile = monitor_live(monitor)->profile;
	bool any = profile->total > profile->cut;

	monitor_unlock(monitor);
	return any;
}

static void check_sampling(struct report *report, struct monitor *monitor)
{
	struct error err;
	uint64_t id = table_find_pid(monitor_lock(monitor), getpid())->id;

	monitor_unlock(monitor);

	bool works = monitor_sample(monitor, id, &err);

	for (int i = 0; works && !has_samples(monitor); i++) {
		usleep(10000);
		if (i == SAMPLE_TRIES)
			works = error_set(&err, _("no stack could be read: it needs "
						  "CAP_SYS_PTRACE, so run it with sudo"));
	}
	add(report, _("stack sampling"), works, false,
	    !works ? err.text
	    : sinks_list_by_process(monitor)
		    ? _("a task iterator for each process")
		    : _("one task iterator over all threads; Linux 6.1 makes it cheaper"));
}

size_t monitor_check(struct capability *results, size_t most)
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

	add(&report, _("BPF"), monitor, true,
	    monitor ? _("programs load, with the kernel's own BTF") : err.text);
	if (!monitor)
		return report.count;
	check_spawns(&report, monitor);
	check_sampling(&report, monitor);

	bool mappings = spawns_sends_mappings(monitor->spawns), growing = features_maps_can_grow();

	add(&report, _("names in brief processes"), mappings, false,
	    mappings ? _("mappings are noted in the kernel")
		     : _("a process must outlive a look at /proc; Linux 5.17 lifts that"));
	add(&report, _("room for counts"), true, false,
	    growing ? _("grows to 16,384 spawning processes")
		    : _("fixed at 1,024 spawning processes; Linux 6.1 allows more"));
	monitor_close(monitor);
	return report.count;
}
