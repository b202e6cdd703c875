/*
 * The threads of a process, grouped where they do the same thing in the same frames. The groups
 * point into the process's thread list.
 */
#pragma once

#include "model/process.h"
#include "model/tree_settings.h"

struct thread_group {
	VEC(const struct thread *) threads; /* at least one, by thread id */
	char *name;		       /* with '#' for numbers where the threads' names differ */
	bool one_object, one_peer;     /* all its threads' waits agree in these */
	uint64_t oldest_ns, newest_ns; /* of the threads' `since_ns`; 0 where none is known */
	int rank;
};

typedef VEC(struct thread_group *) thread_group_vec;

/* In order of interest: threads at fault, holders of locks, others at work, then idle ones. */
void thread_groups_find(const struct process *process, const struct tree_settings *settings,
			thread_group_vec *groups);
void thread_groups_free(thread_group_vec *groups);
