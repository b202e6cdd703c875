#include "proc/tasks.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "util/file.h"

enum {
	MOST_STATUS_BYTES = 1 << 16, /* the list of groups comes before the ids */
	MOST_CHILDREN_BYTES = 1 << 16,
};

static void list_numbers(const char *path, pid_vec *numbers)
{
	DIR *folder = opendir(path);

	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		pid_t number = (pid_t)strtol(entry->d_name, NULL, 10);

		if (number > 0)
			vec_push(numbers, number);
	}
	closedir(folder);
}

void tasks_list_processes(pid_vec *pids)
{
	list_numbers("/proc", pids);
}

void tasks_list_threads(pid_t pid, pid_vec *tids)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	list_numbers(path, tids);
}

void tasks_list_children(pid_t pid, pid_vec *children)
{
	char *text = xmalloc(MOST_CHILDREN_BYTES), *end;
	pid_vec tids = { 0 };

	tasks_list_threads(pid, &tids);
	vec_each(tid, &tids) {
		file_read(text, MOST_CHILDREN_BYTES, "/proc/%d/task/%d/children", pid, *tid);
		for (const char *at = text;; at = end) {
			pid_t child = (pid_t)strtol(at, &end, 10);

			if (child <= 0 || *end != ' ')
				break;
			vec_push(children, child);
		}
	}
	vec_free(&tids);
	free(text);
}

/* A line has an id for each namespace, the innermost last. */
static pid_t last_number(const char *status, const char *name)
{
	const char *line = strstr(status, name);

	if (!line)
		return 0;

	const char *tab = memrchr(line, '\t', strchrnul(line + 1, '\n') - line);

	return tab ? (pid_t)strtol(tab, NULL, 10) : 0;
}

void tasks_parse_ids(const char *status, struct task_ids *ids)
{
	ids->pid = last_number(status, "\nTgid:");
	ids->tid = last_number(status, "\nPid:");
	ids->own_tid = last_number(status, "\nNSpid:") ?: ids->tid;
	ids->own_group = last_number(status, "\nNSpgid:");
	ids->ended = strstr(status, "\nState:\tZ") || strstr(status, "\nState:\tX");
}

bool tasks_read_ids(pid_t tid, struct task_ids *ids)
{
	char *status = xmalloc(MOST_STATUS_BYTES);

	file_read(status, MOST_STATUS_BYTES, "/proc/%d/status", tid);
	tasks_parse_ids(status, ids);
	free(status);
	return ids->tid;
}

uint64_t tasks_namespace(pid_t tid, const char *kind)
{
	char path[48], name[48] = "";

	snprintf(path, sizeof(path), "/proc/%d/ns/%s", tid, kind);
	if (readlink(path, name, sizeof(name) - 1) <= 0)
		return 0;
	return strtoull(name + strcspn(name, "0123456789"), NULL, 10);
}

bool tasks_find_own(pid_t neighbour, pid_t own_tid, struct task_ids *ids)
{
	uint64_t namespace = tasks_namespace(neighbour, "pid");
	pid_vec pids = { 0 }, tids = { 0 };
	bool found = false;

	if (namespace == tasks_namespace(getpid(), "pid"))
		return tasks_read_ids(own_tid, ids);
	tasks_list_processes(&pids);
	vec_each(pid, &pids)
		if (tasks_namespace(*pid, "pid") == namespace)
			tasks_list_threads(*pid, &tids);
	for (size_t i = 0; !found && i < tids.count; i++)
		found = tasks_read_ids(tids.at[i], ids) && ids->own_tid == own_tid;
	vec_free(&pids);
	vec_free(&tids);
	return found;
}
