#include "model/table.h"

#include <assert.h>
#include <string.h>

struct table *table_snapshot(const struct table *table)
{
	struct table *copy = xmemdup(table, sizeof(*table));

	copy->references = 1;
	memset(&copy->processes, 0, sizeof(copy->processes));
	memset(&copy->notices, 0, sizeof(copy->notices));
	vec_reserve(&copy->processes, table->processes.count);
	vec_each(process, &table->processes)
		vec_push(&copy->processes, process_copy(*process));
	vec_each(notice, &table->notices)
		vec_push(&copy->notices, *notice);
	return copy;
}

const struct table *table_hold(const struct table *snapshot)
{
	assert(snapshot->references);
	((struct table *)snapshot)->references++;
	return snapshot;
}

void table_release(const struct table *snapshot)
{
	struct table *table = (struct table *)snapshot;

	assert(!table || table->references);
	if (!table || --table->references)
		return;
	vec_each(process, &table->processes)
		process_free(*process);
	vec_free(&table->processes);
	vec_free(&table->notices);
	free(table);
}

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
