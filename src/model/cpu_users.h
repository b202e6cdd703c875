/* Who has the CPUs. A plain value, fit for a finding's figures. */
#pragma once

#include "model/table.h"

enum {
	CPU_USERS_MOST = 3,
};

struct cpu_users {
	int cpus;	      /* of the machine; 0 where unknown */
	double scope_percent; /* of one core, used by all the table's processes */
	size_t count;
	/* The heaviest first. Processes of one name count as one, as a build's compilers do. */
	struct cpu_user {
		char comm[16];
		pid_t pid; /* of the heaviest of that name */
		unsigned int processes;
		double percent;
		bool is_subject; /* it is the process that was asked about, alone */
	} at[CPU_USERS_MOST];
};

/* Over the table's last refresh. */
struct cpu_users cpu_users_of(const struct table *table, const struct process *subject);
/* Whether the processes in scope account for most of the CPUs. */
bool cpu_users_are_known(const struct cpu_users *users);

/* These two are translated, and the caller frees them. */

/* "gzip 4113", "cc1 (12 processes)" */
char *cpu_users_name(const struct cpu_user *user);
/* A sentence that names them all, or says that they are out of scope. */
char *cpu_users_describe(const struct cpu_users *users);
