/*
 * perf's records of tasks that start, end, exec or are renamed, from every CPU and in order of
 * time. Ids are of our PID namespace; tasks outside it are left out.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum task_change {
	TASK_STARTED,
	TASK_RENAMED,
	TASK_EXECED,
	TASK_ENDED,
};

struct task_record {
	enum task_change change;
	uint64_t time_ns;
	pid_t pid, tid;
	pid_t creator_pid; /* for TASK_STARTED */
	char comm[16];	   /* for TASK_RENAMED and TASK_EXECED */
};

struct task_records;

/*
 * Of every task, which takes privilege; or else of those given to task_records_follow(). NULL if
 * perf refuses.
 */
struct task_records *task_records_open(bool every_task);
void task_records_close(struct task_records *records);

/*
 * Adds a thread, and all that it starts from now on. One that was followed already is then
 * reported twice. False if it may not be followed, or would take too many descriptors.
 */
bool task_records_follow(struct task_records *records, pid_t tid);

/* It becomes readable when a ring is filling up. */
int task_records_fd(const struct task_records *records);
/* How many found their ring full. */
uint64_t task_records_lost(const struct task_records *records);

typedef void task_record_fn(void *context, const struct task_record *record);
/* Returns whether there was anything. */
bool task_records_drain(struct task_records *records, task_record_fn *visit, void *context);
