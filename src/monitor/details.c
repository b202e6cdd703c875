#include "monitor/details.h"

#include "monitor/headroom.h"
#include "proc/cgroup.h"
#include "util/file.h"

void details_read_one(struct monitor *monitor, struct tracked *tracked)
{
	struct process *process = &tracked->process;
	char line[1024];

	if (tracked->has_details || tracked->exit_seen)
		return;
	tracked->has_details = true;

	ssize_t length = file_read(line, sizeof(line), "/proc/%d/cmdline", process->pid);

	while (length > 0 && !line[length - 1])
		length--;
	for (ssize_t i = 0; i < length; i++)
		if (!line[i])
			line[i] = ' ';

	/* Before the lock, since either may be slow and would hold up the screen. */
	const char *user = headroom_user_name(monitor->headroom, process->usage.uid);
	struct cgroup_place place = cgroup_of(process->pid);

	pthread_mutex_lock(&monitor->lock);
	if (length > 0) {
		free(process->command_line);
		process->command_line = xstrndup(line, length);
	}
	if (place.path) {
		process->cgroup = place.path;
		process->unit = place.unit;
	}
	process->user = user;
	pthread_mutex_unlock(&monitor->lock);
}

bool details_read(struct monitor *monitor)
{
	bool any = false;

	pthread_mutex_lock(&monitor->lock);
	vec_each(id, &monitor->detail_requests) {
		struct tracked *tracked = (struct tracked *)table_find(&monitor->table, *id);

		if (tracked)
			tracked->wants_details = true;
	}
	monitor->detail_requests.count = 0;
	pthread_mutex_unlock(&monitor->lock);

	vec_each(row, &monitor->table.processes) {
		struct tracked *tracked = (struct tracked *)*row;

		if (tracked->has_details || tracked->exit_seen ||
		    !(monitor->options.all_details || tracked->wants_details || tracked->pinned ||
		      (*row)->sites.count))
			continue;
		details_read_one(monitor, tracked);
		any = true;
	}
	return any;
}
