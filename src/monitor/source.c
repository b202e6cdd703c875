/* The monitor as a source. */
#include <limits.h>
#include <unistd.h>

#include "monitor/internal.h"
#include "util/clock.h"
#include "util/intern.h"

#define MONITOR ((struct monitor *)source)

static int fd(struct source *source)
{
	return monitor_fd(MONITOR);
}

static unsigned int dispatch(struct source *source)
{
	return monitor_dispatch(MONITOR);
}

static const struct table *snapshot(struct source *source)
{
	struct table *table = table_snapshot(monitor_lock(MONITOR));
	const struct sampling *live = monitor_live(MONITOR);
	struct process *process = live ? table_find(table, live->process_id) : NULL;
	char host[HOST_NAME_MAX + 1] = "";

	if (process) {
		struct thread_list *list = thread_list_new();

		vec_each(thread, &live->threads)
			thread_list_add(list, thread);
		thread_list_finish(list);
		process->thread_list = list;
	}
	monitor_unlock(MONITOR);
	gethostname(host, sizeof(host) - 1);
	table->host = intern(host);
	table->wall_ns = clock_to_wall(table->time_ns);
	table->load = table->fork_rate = -1;
	return table;
}

static void want_details(struct source *source, const uint64_t *ids, size_t count)
{
	monitor_want_details(MONITOR, ids, ids ? count : 0);
}

static bool sample(struct source *source, const struct focus *focus, struct error *err)
{
	return monitor_sample(MONITOR, focus ? focus->process_id : 0, err);
}

static struct profile *take_samples(struct source *source)
{
	struct profile *profile = NULL;

	monitor_lock(MONITOR);

	const struct sampling *live = monitor_live(MONITOR);

	if (live) {
		profile = profile_new();
		profile_append(profile, live->profile);
		vec_each(each, &live->profile->samples)
			(*each)->count = 0;
	}
	monitor_unlock(MONITOR);
	return profile;
}

static void set_latency(struct source *source, bool on)
{
	monitor_set_latency(MONITOR, on);
}

static void reset(struct source *source)
{
	monitor_reset(MONITOR);
}

static void want_events(struct source *source, bool on)
{
	monitor_want_events(MONITOR, on);
}

static size_t take_events(struct source *source, struct spawn_event *events, size_t most)
{
	return monitor_take_events(MONITOR, events, most);
}

static bool record(struct source *source, const struct focus *focus, uint64_t duration_ns,
		   struct error *err)
{
	return monitor_record(MONITOR, focus->process_id, duration_ns, err);
}

static bool recording(struct source *source, struct recording_progress *progress)
{
	monitor_lock(MONITOR);

	const struct sampling *sampling = monitor_recording(MONITOR);

	if (sampling)
		*progress = (struct recording_progress){
			.focus = { .process_id = sampling->process_id },
			.elapsed_ns = clock_now() - sampling->started_ns,
			.duration_ns = sampling->duration_ns,
			.interval_ns = sampling->interval_ns,
			.samples = sampling->profile->total,
			.dropped = sampling->profile->dropped,
		};
	monitor_unlock(MONITOR);
	return sampling;
}

static struct profile *finish_recording(struct source *source)
{
	return monitor_record_finish(MONITOR);
}

struct source *monitor_source(struct monitor *monitor)
{
	static const struct source_ops ops = {
		fd,	   dispatch,	     snapshot, want_details, sample,	  take_samples,
		NULL,	   set_latency,	     reset,    want_events,  take_events, record,
		recording, finish_recording,
	};

	monitor->source.ops = &ops;
	return &monitor->source;
}
