/* A service: the processes that run one program under one ancestor, such as a server's workers. */
#pragma once

#include "model/column.h"

/* Refills `members` with the listed rows of that `service`, the oldest first. */
void service_members(const struct table *table, uint64_t service, process_vec *members);

/*
 * One row for them all, which the caller frees with process_free(). It has the service's id, the
 * name and PID of the oldest that lives, and no list of threads. There must be a member.
 */
struct process *service_merge(const process_vec *members);

/* A table in which each service is one row. */
struct services {
	const struct table *table; /* a snapshot */
	struct hash sizes;
};

void services_fold(struct services *services, const struct table *table);
/* How many live processes a row stands for. */
size_t services_size(const struct services *services, uint64_t id);
/* Leaves it zeroed. */
void services_free(struct services *services);
