/* Finds who holds a shared limit on tasks, by a pass over all of /proc, in scope or not. */
#pragma once

#include "model/diagnosis.h"

/* Whose tasks a limit counts: those in a cgroup and below it, a user's, or everyone's. */
struct limit_users_filter {
	const char *cgroup; /* its path, or NULL */
	bool by_user;
	uid_t uid;
};

/* Sets the zombies and the holders of `users`. */
void limit_users_find(const struct limit_users_filter *filter, struct limit_users *users);

struct limit_user {
	char comm[16];
	bool zombie;
	pid_t parent;
	uid_t uid;
	int64_t threads;
};

/* The text of /proc/PID/status. */
bool limit_users_parse_status(const char *text, struct limit_user *status);
