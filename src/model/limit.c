#include "model/limit.h"

#include <stddef.h>

#include "util/macros.h"

enum {
	/* Once PIDs have wrapped around, the kernel gives out none below this. */
	RESERVED_PIDS = 300,
	/* glibc's default stack follows RLIMIT_STACK, which is nearly always this. */
	USUAL_STACK = 8 << 20,
	/* A stack comes with a guard and thread-local storage. */
	STACK_OVERHEAD = 256 << 10,
};

static const struct {
	const char *name, *tag;
} kinds[LIMIT_KIND_COUNT] = {
	[LIMIT_CGROUP_PIDS] = { "cgroup-pids", "pid" },
	[LIMIT_NPROC] = { "nproc", "usr" },
	[LIMIT_THREADS_MAX] = { "threads-max", "thr" },
	[LIMIT_PID_MAX] = { "pid-max", "ids" },
	[LIMIT_MAP_COUNT] = { "map-count", "map" },
	[LIMIT_ADDRESS_SPACE] = { "address-space", "mem" },
	[LIMIT_RUNTIME_THREADS] = { "runtime-threads", "run" },
};

const char *limit_name(enum limit_kind kind)
{
	return kinds[kind].name;
}

const char *limit_tag(enum limit_kind kind)
{
	return kinds[kind].tag;
}

static double share(const struct limit *limit)
{
	if (!limit->kind)
		return -1;
	return limit->max ? (double)limit->used / (double)limit->max : 1;
}

int limit_percent(const struct limit *limit)
{
	return limit->max ? (int)MIN(100.0 * (double)limit->used / (double)limit->max, 1e6) : 100;
}

static struct limit measured(enum limit_kind kind, int64_t used, int64_t max)
{
	if (used < 0 || max < 0 || max == USAGE_UNLIMITED)
		return (struct limit){ .time_left_ns = -1 };
	return (struct limit){ .kind = kind, .used = used, .max = max, .time_left_ns = -1 };
}

/* The fuller of the process's own namespace and the machine. */
static struct limit pid_limit(const struct usage *usage, const struct machine_limits *machine)
{
	struct limit own = measured(LIMIT_PID_MAX, usage->namespace_pids, usage->namespace_pid_max);
	struct limit all = measured(LIMIT_PID_MAX, machine->tasks, machine->pid_max);
	bool kernel_has_one = usage->namespace_pids >= 0 && usage->namespace_pid_max < 0;

	return (machine->inner && !kernel_has_one) || share(&own) > share(&all) ? own : all;
}

struct limit limit_of(enum limit_kind kind, const struct usage *usage,
		      const struct machine_limits *machine)
{
	switch (kind) {
	case LIMIT_CGROUP_PIDS:
		return measured(kind, usage->cgroup_id ? usage->cgroup_tasks : -1,
				usage->cgroup_max);
	case LIMIT_NPROC:
		return measured(kind, usage->user_tasks, usage->nproc_max);
	case LIMIT_THREADS_MAX:
		return measured(kind, machine->tasks, machine->threads_max);
	case LIMIT_PID_MAX:
		return pid_limit(usage, machine);
	case LIMIT_MAP_COUNT:
		return measured(kind, usage->map_count, machine->max_map_count);
	case LIMIT_ADDRESS_SPACE:
		return measured(kind, usage->address_space, usage->address_space_max);
	case LIMIT_RUNTIME_THREADS:
		return measured(kind, usage->threads, usage->runtime_threads_max ?: -1);
	case LIMIT_NONE:
	case LIMIT_KIND_COUNT:
		break;
	}
	return measured(kind, -1, -1);
}

struct limit limit_nearest(const struct usage *usage, const struct machine_limits *machine)
{
	struct limit nearest = limit_of(LIMIT_NONE, usage, machine);

	for (enum limit_kind kind = LIMIT_NONE + 1; kind < LIMIT_KIND_COUNT; kind++) {
		struct limit limit = limit_of(kind, usage, machine);

		if (share(&limit) > share(&nearest))
			nearest = limit;
	}
	return nearest;
}

/* The room that one more thread needs. */
static int64_t needed(enum limit_kind kind, int64_t stack_size)
{
	switch (kind) {
	case LIMIT_ADDRESS_SPACE:
		return (stack_size > 0 ? MIN(stack_size, INT64_MAX / 2) : USUAL_STACK) +
		       STACK_OVERHEAD;
	case LIMIT_MAP_COUNT:
		return 2;
	case LIMIT_PID_MAX:
		return RESERVED_PIDS + 1;
	case LIMIT_NONE:
	case LIMIT_CGROUP_PIDS:
	case LIMIT_NPROC:
	case LIMIT_THREADS_MAX:
	case LIMIT_RUNTIME_THREADS:
	case LIMIT_KIND_COUNT:
		break;
	}
	return 1;
}

bool limit_counts_tasks(enum limit_kind kind)
{
	return kind && kind != LIMIT_ADDRESS_SPACE && kind != LIMIT_MAP_COUNT &&
	       kind != LIMIT_RUNTIME_THREADS;
}

struct limit limit_refusing(const struct usage *usage, const struct machine_limits *machine,
			    int64_t stack_size)
{
	/* As a creation meets them, but for pid_max, which is the least certain. */
	static const enum limit_kind order[] = {
		LIMIT_ADDRESS_SPACE, LIMIT_MAP_COUNT,	LIMIT_NPROC,
		LIMIT_THREADS_MAX,   LIMIT_CGROUP_PIDS, LIMIT_PID_MAX,
	};

	/* The second pass allows for tasks that ended between the refusal and our look. */
	for (int pass = 0; pass < 2; pass++) {
		for (size_t i = 0; i < ARRAY_SIZE(order); i++) {
			struct limit limit = limit_of(order[i], usage, machine);
			int64_t slack = pass && limit_counts_tasks(order[i]) ? limit.max / 10 : 0;

			if (limit.kind &&
			    limit.max - limit.used - slack < needed(order[i], stack_size))
				return limit;
		}
	}
	return limit_of(LIMIT_NONE, usage, machine);
}
