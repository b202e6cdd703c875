#include "proc/limits.h"

#include <stdlib.h>
#include <string.h>

#include "util/file.h"

struct machine_limits limits_read_machine(void)
{
	char load[128];

	/* "0.20 0.18 0.12 1/80 11206": runnable tasks, and all of them. */
	file_read(load, sizeof(load), "/proc/loadavg");

	const char *slash = strchr(load, '/');

	return (struct machine_limits){
		.tasks = slash ? strtoll(slash + 1, NULL, 10) : -1,
		.threads_max = file_read_number("/proc/sys/kernel/threads-max"),
		.pid_max = file_read_number("/proc/sys/kernel/pid_max"),
		.max_map_count = file_read_number("/proc/sys/vm/max_map_count"),
	};
}
