/* Finds who holds a shared limit on tasks, by a pass over all of /proc, in scope or not. */
#pragma once

#include "model/diagnosis.h"

/* Whose tasks a limit counts: those in a cgroup and below it, a user's, or everyone's. */
struct census_filter {
	const char *cgroup; /* its path, or NULL */
	bool by_user;
	uid_t uid;
};

/* Sets the zombies and the holders of `crowd`. */
void census_crowd(const struct census_filter *filter, struct crowd *crowd);

struct census_status {
	char comm[16];
	bool zombie;
	pid_t parent;
	uid_t uid;
	int64_t threads;
};

/* The text of /proc/PID/status. */
bool census_parse_status(const char *text, struct census_status *status);
