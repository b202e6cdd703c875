#include "proc/limits.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "proc/maps.h"
#include "util/file.h"

enum {
	LARGEST_GUARD = 1 << 20,
	MOST_MAPPINGS = 1 << 18,
};

#define FIRST_PID_NAMESPACE 0xeffffffc /* its inode number */
#define LARGEST_STACK (UINT64_C(1) << 40)

struct machine_limits limits_read_machine(void)
{
	char load[128];
	struct stat space;

	/* "0.20 0.18 0.12 1/80 11206": runnable tasks, and all of them. */
	file_read(load, sizeof(load), "/proc/loadavg");

	const char *slash = strchr(load, '/');

	return (struct machine_limits){
		.tasks = slash ? strtoll(slash + 1, NULL, 10) : -1,
		.threads_max = file_read_number("/proc/sys/kernel/threads-max"),
		.pid_max = file_read_number("/proc/sys/kernel/pid_max"),
		.max_map_count = file_read_number("/proc/sys/vm/max_map_count"),
		.inner = !stat("/proc/self/ns/pid", &space) && space.st_ino != FIRST_PID_NAMESPACE,
	};
}

/* A program has few sizes of stack. */
struct size_counts {
	struct stack_survey sizes[32];
	size_t count;
};

static void count_size(struct size_counts *counts, uint64_t end, int64_t size,
		       struct stack_survey *commonest)
{
	size_t i = 0;

	while (i < counts->count && counts->sizes[i].size != size)
		i++;
	if (i == ARRAY_SIZE(counts->sizes))
		return;
	counts->count = MAX(counts->count, i + 1);
	counts->sizes[i].size = size;
	counts->sizes[i].count++;
	if (powerof2(counts->sizes[i].count))
		counts->sizes[i].example_end = end;
	if (counts->sizes[i].count > commonest->count) {
		commonest->example_end = counts->sizes[i].example_end;
		commonest->count = counts->sizes[i].count;
		commonest->size = size;
	}
}

/* A stack is anonymous and writable, and lies right above a small guard that cannot be touched. */
void limits_parse_stacks(FILE *maps, struct stack_survey *survey)
{
	struct size_counts counts = { 0 };
	uint64_t guard_end = 0;
	char *line = NULL, *rest;
	size_t room = 0;

	survey->count = survey->size = 0;
	for (int i = 0; i < MOST_MAPPINGS && getline(&line, &room, maps) > 0; i++) {
		uint64_t start = strtoull(line, &rest, 16);
		uint64_t end = *rest == '-' ? strtoull(rest + 1, &rest, 16) : 0;
		bool anonymous = end > start && strstr(rest, " 00:00 0");

		if (anonymous && start == guard_end && end - start < LARGEST_STACK &&
		    !strncmp(rest, " rw", 3))
			count_size(&counts, end, (int64_t)(end - start), survey);
		guard_end = anonymous && end - start <= LARGEST_GUARD && !strncmp(rest, " ---", 4)
				    ? end
				    : 0;
	}
	free(line);
}

/* On x86-64 a thread's control block lies at the top of its stack, and starts with its address. */
static bool has_control_block(pid_t tid, uint64_t end)
{
	uint64_t words[1024], start = end - sizeof(words);
	struct iovec here = { words, sizeof(words) }, there = { (void *)start, sizeof(words) };

	if (process_vm_readv(tid, &here, 1, &there, 1, 0) != sizeof(words))
		return false;
	/* An empty list points at itself too, but twice. */
	for (size_t i = 0; i + 1 < ARRAY_SIZE(words); i++)
		if (words[i] == start + i * sizeof(*words) && words[i + 1] != words[i])
			return true;
	return false;
}

void limits_survey_stacks(pid_t pid, struct stack_survey *survey)
{
	pid_t tid = maps_live_thread(pid);
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/maps", tid);

	FILE *maps = fopen(path, "re");

	if (maps) {
		limits_parse_stacks(maps, survey);
		fclose(maps);
		survey->of_threads = survey->count && has_control_block(tid, survey->example_end);
	}
}
