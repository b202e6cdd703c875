#include "proc/limit_users.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>

#include "proc/cgroup.h"
#include "util/text.h"

static const char *value_of(const char *text, const char *label)
{
	const char *line = strstr(text, label);

	return line ? line + strlen(label) : NULL;
}

bool limit_users_parse_status(const char *text, struct limit_user *status)
{
	const char *name = value_of(text, "Name:\t"), *state = value_of(text, "\nState:\t");
	const char *parent = value_of(text, "\nPPid:\t"), *uid = value_of(text, "\nUid:\t");
	const char *threads = value_of(text, "\nThreads:\t");

	if (!name || !state || !parent || !uid || !threads)
		return false;
	text_copy(status->comm, MIN(sizeof(status->comm), strcspn(name, "\n") + 1), name);
	status->parent = (pid_t)strtol(parent, NULL, 10);
	status->uid = (uid_t)strtoul(uid, NULL, 10);
	status->threads = strtoll(threads, NULL, 10);
	/* A process whose main thread alone has exited shows Z too. */
	status->zombie = *state == 'Z' && status->threads <= 1;
	return true;
}

static bool read_status(pid_t pid, struct limit_user *status)
{
	char path[32], *text = NULL;
	size_t room = 0;

	snprintf(path, sizeof(path), "/proc/%d/status", pid);

	FILE *file = fopen(path, "re");

	if (!file)
		return false;

	/* Whole, since up to 65,536 groups are listed before the number of threads. */
	bool parsed =
		getdelim(&text, &room, '\0', file) > 0 && limit_users_parse_status(text, status);

	free(text);
	fclose(file);
	return parsed;
}

/* 0 at the end. */
static pid_t next_pid(DIR *proc)
{
	for (const struct dirent *entry; proc && (entry = readdir(proc));)
		if (entry->d_name[0] >= '1' && entry->d_name[0] <= '9')
			return (pid_t)strtol(entry->d_name, NULL, 10);
	return 0;
}

static bool lies_in(pid_t pid, const char *cgroup)
{
	if (!cgroup || !strcmp(cgroup, "/"))
		return true;

	const char *path = cgroup_of(pid).path;

	return path && text_starts_with(path, cgroup) && strchr("/", path[strlen(cgroup)]);
}

static void count_zombie(struct hash *parents, pid_t pid)
{
	struct holder *parent = hash_get(parents, pid);

	if (!parent) {
		parent = xcalloc(1, sizeof(*parent));
		parent->pid = pid;
		hash_put(parents, pid, parent);
	}
	parent->count++;
}

/* Cgroup v1 shows every zombie in the top cgroup, so each goes by its parent's. */
static void sum_zombies(const struct hash *parents, const char *cgroup, struct limit_users *users)
{
	const struct holder *parent;
	struct limit_user status;

	hash_each(parent, parents) {
		if (!lies_in(parent->pid, cgroup))
			continue;
		users->zombies += parent->count;
		if (parent->count > users->reaper.count)
			users->reaper = *parent;
	}
	if (users->zombies && read_status(users->reaper.pid, &status))
		text_copy(users->reaper.comm, sizeof(users->reaper.comm), status.comm);
}

void limit_users_find(const struct limit_users_filter *filter, struct limit_users *users)
{
	DIR *proc = opendir("/proc");
	struct hash parents = { 0 };
	struct limit_user status;

	users->zombies = 0;
	users->reaper = users->largest = (struct holder){ 0 };
	for (pid_t pid; (pid = next_pid(proc));) {
		if (!read_status(pid, &status) || (filter->by_user && status.uid != filter->uid))
			continue;
		if (status.zombie) {
			count_zombie(&parents, status.parent);
		} else if (status.threads > users->largest.count && lies_in(pid, filter->cgroup)) {
			users->largest = (struct holder){ .pid = pid, .count = status.threads };
			text_copy(users->largest.comm, sizeof(users->largest.comm), status.comm);
		}
	}
	sum_zombies(&parents, filter->cgroup, users);
	hash_free(&parents, free);
	if (proc)
		closedir(proc);
}
