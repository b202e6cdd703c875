#include "probe/task_records.h"

#include <errno.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "probe/perf_ring.h"
#include "util/clock.h"
#include "util/vec.h"

enum {
	/* A thread's start and end take 80 bytes. Any user may lock the least for each CPU. */
	LEAST_RING_BYTES = 256 << 10,
	MOST_RING_BYTES = 2 << 20,
	ALL_RINGS_BYTES = 16 << 20,
	MOST_FOLLOWING_FDS = 8192, /* one for each thread on each CPU */
};

struct cpu_ring {
	struct perf_ring ring;
	int cpu;
};

struct task_records {
	VEC(struct cpu_ring) rings;
	VEC(int) following;
	int epoll_fd;
	uint64_t lost;
	VEC(struct task_record) waiting;
};

/* Each kind ends with its time. */
struct raw_record {
	struct perf_event_header header;
	union {
		struct {
			uint32_t pid, parent_pid, tid, parent_tid;
		} task;
		struct {
			uint32_t pid, tid;
			char comm[16];
		} name;
		struct {
			uint64_t id, count;
		} lost;
		uint64_t words[4];
	};
};

static struct perf_event_attr describe_event(bool with_records)
{
	return (struct perf_event_attr){
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.sample_id_all = true,
		.use_clockid = true,
		.clockid = CLOCK_MONOTONIC,
		.exclude_kernel = true,
		.task = with_records,
		.comm = with_records,
		.comm_exec = with_records,
	};
}

static rlim_t half_of_limit(int resource)
{
	struct rlimit limit;

	return getrlimit(resource, &limit) ? 0 : limit.rlim_cur / 2;
}

static bool open_rings(struct task_records *records, bool every_task)
{
	struct perf_event_attr event = describe_event(every_task);
	int cpus = (int)sysconf(_SC_NPROCESSORS_CONF);
	size_t size = MOST_RING_BYTES;

	while (size > LEAST_RING_BYTES &&
	       size * cpus > MIN(half_of_limit(RLIMIT_MEMLOCK), ALL_RINGS_BYTES))
		size /= 2;
	event.watermark = true;
	event.wakeup_watermark = LEAST_RING_BYTES / 8;
	for (int cpu = 0; cpu < cpus; cpu++) {
		struct cpu_ring each = { .cpu = cpu };
		int fd = perf_open(event, every_task ? -1 : 0, cpu);

		if (fd < 0 && errno == ENODEV) /* it is offline */
			continue;
		if (!perf_ring_map(&each.ring, fd, size))
			return false;
		vec_push(&records->rings, each);
		if (epoll_ctl(records->epoll_fd, EPOLL_CTL_ADD, fd,
			      &(struct epoll_event){ .events = EPOLLIN }))
			return false;
	}
	return true;
}

struct task_records *task_records_open(bool every_task)
{
	struct task_records *records = xcalloc(1, sizeof(*records));

	records->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (open_rings(records, every_task))
		return records;
	task_records_close(records);
	return NULL;
}

void task_records_close(struct task_records *records)
{
	vec_each(fd, &records->following)
		close(*fd);
	vec_each(each, &records->rings)
		perf_ring_close(&each->ring);
	if (records->epoll_fd >= 0)
		close(records->epoll_fd);
	vec_free(&records->following);
	vec_free(&records->rings);
	vec_free(&records->waiting);
	free(records);
}

/* The kernel lets an event pass on to new threads only if it is tied to one CPU. */
bool task_records_follow(struct task_records *records, pid_t tid)
{
	struct perf_event_attr event = describe_event(true);

	if (records->following.count + records->rings.count >
	    MIN(half_of_limit(RLIMIT_NOFILE), MOST_FOLLOWING_FDS))
		return false;
	event.inherit = true;
	vec_each(each, &records->rings) {
		int fd = perf_open(event, tid, each->cpu);

		if (fd < 0)
			return errno == ESRCH;
		vec_push(&records->following, fd);
		if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, each->ring.fd))
			return false;
	}
	return true;
}

int task_records_fd(const struct task_records *records)
{
	return records->epoll_fd;
}

uint64_t task_records_lost(const struct task_records *records)
{
	return records->lost;
}

static void keep(struct task_records *records, const struct raw_record *raw)
{
	struct task_record record = { 0 };

	switch (raw->header.type) {
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		record.change = raw->header.type == PERF_RECORD_FORK ? TASK_STARTED : TASK_ENDED;
		record.pid = (pid_t)raw->task.pid;
		record.tid = (pid_t)raw->task.tid;
		record.creator_pid = (pid_t)raw->task.parent_pid;
		break;
	case PERF_RECORD_COMM:
		record.change =
			raw->header.misc & PERF_RECORD_MISC_COMM_EXEC ? TASK_EXECED : TASK_RENAMED;
		record.pid = (pid_t)raw->name.pid;
		record.tid = (pid_t)raw->name.tid;
		memcpy(record.comm, raw->name.comm,
		       strnlen(raw->name.comm, sizeof(record.comm) - 1));
		break;
	case PERF_RECORD_LOST:
		records->lost += raw->lost.count;
		return;
	default:
		return;
	}
	record.time_ns = raw->words[MIN(raw->header.size, sizeof(*raw)) / 8 - 2];
	if (record.pid > 0)
		vec_push(&records->waiting, record);
}

static int by_time(const void *left, const void *right)
{
	const struct task_record *a = left, *b = right;

	if (a->time_ns != b->time_ns)
		return a->time_ns < b->time_ns ? -1 : 1;
	return (int)a->change - (int)b->change;
}

static void empty_rings(struct task_records *records)
{
	struct raw_record raw;

	vec_each(each, &records->rings)
		for (size_t left = each->ring.size / sizeof(raw.task);
		     left && perf_ring_take(&each->ring, &raw, sizeof(raw)); left--)
			keep(records, &raw);
}

/*
 * A thread may start on a CPU whose ring has been read, and end on one whose ring has not. So a
 * record is passed on only once every ring has been read after it was seen.
 */
bool task_records_drain(struct task_records *records, task_record_fn *visit, void *context)
{
	uint64_t latest_ns = 0;
	size_t done = 0;

	empty_rings(records);
	if (!records->waiting.count)
		return false;
	vec_each(record, &records->waiting)
		latest_ns = MAX(latest_ns, record->time_ns);
	empty_rings(records);
	qsort(records->waiting.at, records->waiting.count, sizeof(*records->waiting.at), by_time);
	while (done < records->waiting.count && records->waiting.at[done].time_ns <= latest_ns)
		visit(context, &records->waiting.at[done++]);
	records->waiting.count -= done;
	memmove(records->waiting.at, records->waiting.at + done,
		records->waiting.count * sizeof(*records->waiting.at));
	return true;
}
