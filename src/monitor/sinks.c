#include "monitor/sinks.h"

#include <limits.h>
#include <unistd.h>

#include "monitor/loop.h"
#include "util/clock.h"
#include "util/i18n.h"
#include "util/intern.h"

/* All under the lock. */
struct sinks {
	struct sampler *sampler;
	struct sink *present[SINKS];
	VEC(struct sink *) retired;
	uint64_t last_serial;
};

struct sinks *sinks_new(void)
{
	return xcalloc(1, sizeof(struct sinks));
}

static void free_sink(struct sink *sink)
{
	if (!sink)
		return;
	profile_free(sink->sampling.profile);
	vec_free(&sink->sampling.threads);
	free(sink);
}

void sinks_free(struct sinks *sinks)
{
	for (int i = 0; i < SINKS; i++)
		free_sink(sinks->present[i]);
	vec_each(sink, &sinks->retired)
		free_sink(*sink);
	vec_free(&sinks->retired);
	sampler_close(sinks->sampler);
	free(sinks);
}

static struct sink *new_sink(const struct monitor *monitor, uint64_t process_id,
			     uint64_t duration_ns)
{
	struct sink *sink = xcalloc(1, sizeof(*sink));
	struct profile *profile = profile_new();
	char host[HOST_NAME_MAX + 1] = "";

	gethostname(host, sizeof(host) - 1);
	sink->sampling = (struct sampling){
		.process_id = process_id,
		.profile = profile,
		.started_ns = clock_now(),
		.duration_ns = duration_ns,
		.interval_ns = monitor->options.sample_interval_ns,
	};
	profile->host = intern(host);
	profile->collected_ns = clock_to_wall(sink->sampling.started_ns);
	profile->interval_ns = profile->longest_interval_ns = sink->sampling.interval_ns;
	return sink;
}

static void replace_sink(struct monitor *monitor, enum sink_kind kind, struct sink *sink)
{
	struct sinks *sinks = monitor->sinks;

	pthread_mutex_lock(&monitor->lock);
	if (sinks->present[kind])
		vec_push(&sinks->retired, sinks->present[kind]);
	if (sink)
		sink->serial = ++sinks->last_serial;
	sinks->present[kind] = sink;
	pthread_mutex_unlock(&monitor->lock);
	loop_wake(monitor);
}

/* Loaded at first use, so that the table comes up sooner. */
static bool load_sampler(struct monitor *monitor, struct error *err)
{
	struct sinks *sinks = monitor->sinks;

	if (!monitor->spawns)
		return error_set(err, _("sampling stacks needs privilege: run it with sudo"));
	if (!monitor->options.stacks)
		return error_set(err, _("stack sampling is turned off by thread_profiler.enabled"));
	if (sinks->sampler)
		return true;

	struct sampler *sampler = sampler_open(monitor->spawns, err);

	pthread_mutex_lock(&monitor->lock);
	sinks->sampler = sampler;
	pthread_mutex_unlock(&monitor->lock);
	return sampler;
}

bool monitor_sample(struct monitor *monitor, uint64_t process_id, struct error *err)
{
	if (process_id && !load_sampler(monitor, err))
		return false;
	replace_sink(monitor, SINK_LIVE, process_id ? new_sink(monitor, process_id, 0) : NULL);
	return true;
}

bool monitor_record(struct monitor *monitor, uint64_t process_id, uint64_t duration_ns,
		    struct error *err)
{
	if (!load_sampler(monitor, err))
		return false;
	if (!process_id)
		spawns_want_forks(monitor->spawns, true);
	replace_sink(monitor, SINK_RECORDING, new_sink(monitor, process_id, duration_ns));
	return true;
}

static const struct sampling *sampling_of(const struct monitor *monitor, enum sink_kind kind)
{
	return monitor->sinks->present[kind] ? &monitor->sinks->present[kind]->sampling : NULL;
}

const struct sampling *monitor_live(struct monitor *monitor)
{
	return sampling_of(monitor, SINK_LIVE);
}

const struct sampling *monitor_recording(struct monitor *monitor)
{
	return sampling_of(monitor, SINK_RECORDING);
}

bool sinks_is_live(const struct monitor *monitor, const struct tracked *tracked)
{
	const struct sampling *live = sampling_of(monitor, SINK_LIVE);

	return live && live->process_id == tracked->process.id;
}

bool sinks_list_by_process(const struct monitor *monitor)
{
	return sampler_lists_by_process(monitor->sinks->sampler);
}

void sinks_reset(struct monitor *monitor)
{
	const struct sampling *live = sampling_of(monitor, SINK_LIVE);

	if (live)
		replace_sink(monitor, SINK_LIVE, new_sink(monitor, live->process_id, 0));
}

bool sink_takes(const struct sink *sink, const struct tracked *tracked)
{
	return sink && !sink->over &&
	       (!sink->sampling.process_id || sink->sampling.process_id == tracked->process.id);
}

struct sampler *sinks_gather(struct monitor *monitor, struct sink *present[SINKS])
{
	struct sinks *sinks = monitor->sinks;

	pthread_mutex_lock(&monitor->lock);
	typeof(sinks->retired) retired = sinks->retired;
	struct sampler *sampler = sinks->sampler;

	sinks->retired = (typeof(retired)){ 0 };
	for (int i = 0; i < SINKS; i++)
		present[i] = sinks->present[i];
	pthread_mutex_unlock(&monitor->lock);

	vec_each(sink, &retired)
		free_sink(*sink);
	vec_free(&retired);
	return sampler;
}

struct profile *sinks_take_recording(struct monitor *monitor, struct sink *recording)
{
	struct profile *profile = recording->sampling.profile;

	spawns_want_forks(monitor->spawns, false);
	replace_sink(monitor, SINK_RECORDING, NULL);
	recording->sampling.profile = NULL;
	return profile;
}
