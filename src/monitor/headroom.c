#include "monitor/headroom.h"

#include "proc/cgroup.h"
#include "proc/limits.h"

struct headroom {
	struct machine_limits machine;
};

struct headroom *headroom_new(void)
{
	return xcalloc(1, sizeof(struct headroom));
}

void headroom_free(struct headroom *headroom)
{
	free(headroom);
}

void headroom_update(struct headroom *headroom, struct table *table)
{
	headroom->machine = limits_read_machine();
	table->tasks = headroom->machine.tasks;
	table->tasks_max = MIN(headroom->machine.threads_max, headroom->machine.pid_max);
	vec_each(process, &table->processes)
		if ((*process)->alive || !(*process)->limit.kind)
			(*process)->limit = limit_nearest(&(*process)->usage, &headroom->machine);
}

void headroom_identify(UNUSED struct headroom *headroom, struct process *process)
{
	struct cgroup_place place = cgroup_of(process->pid);

	process->cgroup = place.path;
	process->unit = place.unit;
}
