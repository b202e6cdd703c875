#include "monitor/monitor.h"

#include <assert.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "monitor/collector.h"
#include "monitor/machine.h"
#include "util/clock.h"
#include "util/i18n.h"
#include "util/thread.h"

/* How long a call that waits for the collector sleeps before it checks its deadline again. */
#define WAITING_NS (10 * NS_PER_MS)

enum {
	COLLECTOR_STACK_BYTES = 2 << 20,
};

struct monitor {
	struct source source; /* first */
	struct monitor_options options;
	struct machine *machine;

	/* Guards the collector, which never blocks, so nobody waits long for it. */
	pthread_mutex_t lock;
	pthread_cond_t stepped;
	struct collector *collector;

	/* Guards the pointer alone, so that a frame is never held up by a refresh. */
	pthread_mutex_t snapshot_lock;
	const struct table *snapshot;

	int work_fd, timer_fd, news_fd;
	pthread_t thread;
	bool threaded;
	atomic_bool stopping;
	atomic_uint news;
};

static struct monitor *monitor_of(struct source *source)
{
	return (struct monitor *)source;
}

/* The mutex checks for errors, so taking it twice or releasing another's is caught. */
static struct collector *lock(struct monitor *monitor)
{
	int failed UNUSED = pthread_mutex_lock(&monitor->lock);

	assert(!failed);
	return monitor->collector;
}

static void unlock(struct monitor *monitor)
{
	int failed UNUSED = pthread_mutex_unlock(&monitor->lock);

	assert(!failed);
}

/* After a request that gives the collector something to do. */
static void unlock_and_wake(struct monitor *monitor)
{
	unlock(monitor);
	machine_wake(monitor->machine);
}

static void replace_snapshot(struct monitor *monitor, const struct table *snapshot)
{
	pthread_mutex_lock(&monitor->snapshot_lock);
	const struct table *old = monitor->snapshot;

	monitor->snapshot = snapshot;
	pthread_mutex_unlock(&monitor->snapshot_lock);
	table_release(old);
}

static void step(struct monitor *monitor)
{
	struct collector *collector = lock(monitor);

	if (machine_take_named(monitor->machine))
		collector_note_names(collector);

	struct step step = collector_step(collector);
	struct itimerspec alarm = { .it_value = clock_timespec(step.next_ns == NEVER ? 0 : step.next_ns ?: 1) };

	if (step.snapshot)
		replace_snapshot(monitor, step.snapshot);
	timerfd_settime(monitor->timer_fd, TFD_TIMER_ABSTIME, &alarm, NULL);
	if (step.news && !atomic_fetch_or(&monitor->news, step.news))
		eventfd_write(monitor->news_fd, 1);
	pthread_cond_broadcast(&monitor->stepped);
	unlock(monitor);
}

/* Every descriptor is edge-triggered, so none needs to be read. */
static bool has_work(struct monitor *monitor, int timeout_ms)
{
	struct epoll_event ready[4];

	return epoll_wait(monitor->work_fd, ready, ARRAY_SIZE(ready), timeout_ms) > 0;
}

static void *collect(void *context)
{
	struct monitor *monitor = context;

	while (!monitor->stopping)
		if (has_work(monitor, -1) && !monitor->stopping)
			step(monitor);
	return NULL;
}

/* With the lock held, which it lets go of until the collector has made a step, or for a moment. */
static void await_step(struct monitor *monitor)
{
	struct timespec deadline = clock_timespec(clock_now() + WAITING_NS);

	if (monitor->threaded) {
		pthread_cond_clockwait(&monitor->stepped, &monitor->lock, CLOCK_MONOTONIC,
				       &deadline);
		return;
	}
	unlock(monitor);
	has_work(monitor, WAITING_NS / NS_PER_MS);
	step(monitor);
	lock(monitor);
}

static void await_settled(struct monitor *monitor, bool (*is_too_late)(void))
{
	machine_wake(monitor->machine);
	while (!collector_is_settled(monitor->collector)) {
		if (is_too_late && is_too_late())
			collector_stop_waiting(monitor->collector);
		await_step(monitor);
	}
}

void monitor_settle(struct monitor *monitor, bool (*is_too_late)(void))
{
	collector_settle(lock(monitor));
	await_settled(monitor, is_too_late);
	unlock(monitor);
}

const char *monitor_await_start(struct monitor *monitor, uint64_t deadline_ns)
{
	struct collector *collector = lock(monitor);
	const char *awaited;

	while ((awaited = collector_awaits(collector)) && clock_now() < deadline_ns)
		await_step(monitor);
	unlock(monitor);
	return awaited;
}

static int get_fd(struct source *source)
{
	const struct monitor *monitor = monitor_of(source);

	return monitor->threaded ? monitor->news_fd : monitor->work_fd;
}

static unsigned int dispatch(struct source *source)
{
	struct monitor *monitor = monitor_of(source);
	eventfd_t count;

	if (!monitor->threaded && has_work(monitor, 0))
		step(monitor);
	eventfd_read(monitor->news_fd, &count);
	return atomic_exchange(&monitor->news, 0);
}

static const struct table *take_snapshot(struct source *source)
{
	struct monitor *monitor = monitor_of(source);

	pthread_mutex_lock(&monitor->snapshot_lock);
	const struct table *snapshot = table_hold(monitor->snapshot);

	pthread_mutex_unlock(&monitor->snapshot_lock);
	return snapshot;
}

static void want_details(struct source *source, const uint64_t *ids, size_t count)
{
	collector_want_details(lock(monitor_of(source)), ids, count);
	unlock_and_wake(monitor_of(source));
}

static bool sample(struct source *source, const struct focus *focus, struct error *err)
{
	bool started = collector_sample(lock(monitor_of(source)), focus, err);

	unlock_and_wake(monitor_of(source));
	return started;
}

static struct profile *take_samples(struct source *source)
{
	struct profile *profile = collector_take_samples(lock(monitor_of(source)));

	unlock(monitor_of(source));
	return profile;
}

static void set_latency(struct source *source, bool on)
{
	collector_set_latency(lock(monitor_of(source)), on);
	unlock_and_wake(monitor_of(source));
}

static void reset(struct source *source)
{
	collector_reset(lock(monitor_of(source)));
	unlock_and_wake(monitor_of(source));
}

static void want_events(struct source *source, bool on)
{
	collector_want_events(lock(monitor_of(source)), on);
	unlock(monitor_of(source));
}

static size_t take_events(struct source *source, struct spawn_event *events, size_t most)
{
	size_t count = collector_take_events(lock(monitor_of(source)), events, most);

	unlock(monitor_of(source));
	return count;
}

static bool record(struct source *source, const struct focus *focus, uint64_t duration_ns,
		   struct error *err)
{
	bool started = collector_record(lock(monitor_of(source)), focus, duration_ns, err);

	unlock_and_wake(monitor_of(source));
	return started;
}

static bool recording(struct source *source, struct recording_progress *progress)
{
	bool exists = collector_recording(lock(monitor_of(source)), progress);

	unlock(monitor_of(source));
	return exists;
}

static struct profile *finish_recording(struct source *source)
{
	struct monitor *monitor = monitor_of(source);

	collector_settle_recording(lock(monitor));
	await_settled(monitor, NULL);

	struct profile *profile = collector_take_recording(monitor->collector);

	monitor->news &= ~SOURCE_RECORDED;
	unlock(monitor);
	return profile;
}

static const struct source_ops ops = {
	.fd = get_fd,
	.dispatch = dispatch,
	.snapshot = take_snapshot,
	.want_details = want_details,
	.sample = sample,
	.take_samples = take_samples,
	.set_latency = set_latency,
	.reset = reset,
	.want_events = want_events,
	.take_events = take_events,
	.record = record,
	.recording = recording,
	.finish_recording = finish_recording,
};

struct source *monitor_source(struct monitor *monitor)
{
	return &monitor->source;
}

struct spawns *monitor_spawns(struct monitor *monitor)
{
	struct probe *probe = machine_parts(monitor->machine)->probe;

	return probe->with_bpf ? probe_spawns(probe) : NULL;
}

const char *monitor_why_no_bpf(struct monitor *monitor)
{
	return machine_parts(monitor->machine)->why_no_bpf;
}

static bool watch(struct monitor *monitor, int fd)
{
	return !epoll_ctl(monitor->work_fd, EPOLL_CTL_ADD, fd,
			  &(struct epoll_event){ .events = EPOLLIN | EPOLLET });
}

static bool open_descriptors(struct monitor *monitor, struct error *err)
{
	const struct probe *probe = machine_parts(monitor->machine)->probe;

	monitor->work_fd = epoll_create1(EPOLL_CLOEXEC);
	monitor->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	monitor->news_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (monitor->news_fd < 0 || !watch(monitor, monitor->timer_fd) ||
	    !watch(monitor, machine_wake_fd(monitor->machine)) ||
	    (probe->fds[0] >= 0 && !watch(monitor, probe->fds[0])) ||
	    (probe->fds[1] >= 0 && !watch(monitor, probe->fds[1])))
		return error_set(
			err,
			_("too few file descriptors are left: raise the limit with ulimit -n"));
	return true;
}

static void start(struct monitor *monitor)
{
	struct collector *collector = lock(monitor);

	monitor->threaded = thread_start(&monitor->thread, "collector", COLLECTOR_STACK_BYTES,
					 collect, monitor);
	if (!monitor->threaded)
		collector_note_threadless(collector);
	machine_wake(monitor->machine);
	while (!monitor->snapshot)
		await_step(monitor);
	unlock(monitor);
}

struct monitor *monitor_open(const struct monitor_options *options, struct error *err)
{
	struct monitor *monitor = xmalloc(sizeof(*monitor));

	*monitor = (struct monitor){
		.source = { &ops },
		.options = *options,
		.lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP,
		.stepped = PTHREAD_COND_INITIALIZER,
		.snapshot_lock = PTHREAD_MUTEX_INITIALIZER,
		.work_fd = -1,
		.timer_fd = -1,
		.news_fd = -1,
	};
	monitor->machine = machine_open(&monitor->options, err);
	if (monitor->machine && open_descriptors(monitor, err))
		monitor->collector = collector_new(machine_parts(monitor->machine), err);
	if (!monitor->collector) {
		monitor_close(monitor);
		return NULL;
	}
	start(monitor);
	return monitor;
}

void monitor_close(struct monitor *monitor)
{
	const int fds[] = { monitor->work_fd, monitor->timer_fd, monitor->news_fd };

	if (monitor->threaded) {
		monitor->stopping = true;
		machine_wake(monitor->machine);
		pthread_join(monitor->thread, NULL);
	}
	table_release(monitor->snapshot);
	if (monitor->collector)
		collector_free(monitor->collector);
	if (monitor->machine)
		machine_close(monitor->machine);
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		if (fds[i] >= 0)
			close(fds[i]);
	free(monitor);
}

void monitor_linger(void)
{
	machine_remove_probes_left();
}
