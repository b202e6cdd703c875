#include "model/table.h"

struct process *table_find(const struct table *table, uint64_t id)
{
	vec_each(process, &table->processes)
		if ((*process)->id == id)
			return *process;
	return NULL;
}

struct process *table_find_pid(const struct table *table, pid_t pid)
{
	struct process *found = NULL;

	vec_each(process, &table->processes)
		if ((*process)->pid == pid && (!found || (*process)->start_ns > found->start_ns))
			found = *process;
	return found;
}
