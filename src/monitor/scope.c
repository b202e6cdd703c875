#include "monitor/scope.h"

#include <errno.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

#include "monitor/roster.h"
#include "probe/procfs.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/i18n.h"

/* Whether a comma-separated list holds the first item of another. */
static bool lists_first_of(const char *list, const char *items)
{
	size_t length = strcspn(items, ",:");

	for (; list; list = strchr(list, ',') ? strchr(list, ',') + 1 : NULL)
		if (length && strcspn(list, ",\n") == length && !strncmp(list, items, length))
			return true;
	return false;
}

/* The number of the v1 hierarchy that has these mount options, or 0. */
static uint32_t hierarchy_with(const char *options)
{
	char text[8192], *rest;

	file_read(text, sizeof(text), "/proc/self/cgroup");
	for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
		const char *controllers = strchr(line, ':');

		if (controllers && lists_first_of(options, controllers + 1))
			return strtoul(line, NULL, 10);
	}
	return 0;
}

static uint32_t hierarchy_on(dev_t device)
{
	FILE *mounts = fopen("/proc/self/mountinfo", "re");
	char wanted[32], *line = NULL;
	uint32_t hierarchy = 0;
	size_t size = 0;

	if (!mounts)
		return 0;
	snprintf(wanted, sizeof(wanted), " %u:%u ", major(device), minor(device));
	while (!hierarchy && getline(&line, &size, mounts) > 0)
		if (strstr(line, wanted) && strstr(line, " - cgroup "))
			hierarchy = hierarchy_with(strrchr(line, ' ') + 1);
	free(line);
	fclose(mounts);
	return hierarchy;
}

static bool translate_cgroup(const char *path, struct abi_scope *out, struct error *err)
{
	struct statfs filesystem;
	struct stat directory;

	if (stat(path, &directory) || statfs(path, &filesystem))
		return error_set_errno(err, _("cannot read the cgroup %s"), path);
	out->by_cgroup = true;
	out->cgroup_id = directory.st_ino;
	if (filesystem.f_type == CGROUP_SUPER_MAGIC)
		out->cgroup_hierarchy = hierarchy_on(directory.st_dev);
	if (!S_ISDIR(directory.st_mode) ||
	    (filesystem.f_type != CGROUP2_SUPER_MAGIC && !out->cgroup_hierarchy))
		return error_set(
			err, _("%s is not a cgroup: name a directory under /sys/fs/cgroup"), path);
	return true;
}

bool scope_translate(const struct scope *scope, struct abi_scope *out, struct error *err)
{
	*out = (struct abi_scope){
		.limited = scope->pid_count || scope->held || scope->comm || scope->cgroup,
		.children = scope->children || scope->held,
		.by_comm = scope->comm != NULL,
	};
	if (scope->comm) {
		/* The kernel keeps 15 bytes of a name, and older ones leave litter after its end.
		 */
		size_t length = strnlen(scope->comm, sizeof(out->comm) - 1);

		memcpy(out->comm, scope->comm, length);
		memset(out->comm_mask, 0xff, length + 1);
	}
	return !scope->cgroup || translate_cgroup(scope->cgroup, out, err);
}

static void invite(struct monitor *monitor, pid_t pid, bool on)
{
	if (monitor->spawns)
		spawns_invite(monitor->spawns, pid, on);
	else
		procfs_invite(monitor->procfs, pid, on);
}

static bool explain_missing(pid_t pid, struct error *err)
{
	char status[1024];
	const char *line = file_read(status, sizeof(status), "/proc/%d/status", pid) > 0
				   ? strstr(status, "\nTgid:")
				   : NULL;
	pid_t owner = line ? (pid_t)strtol(line + strlen("\nTgid:"), NULL, 10) : 0;

	if (!line && (errno == EMFILE || errno == ENFILE))
		return error_set(
			err,
			_("too few file descriptors are left: raise the limit with ulimit -n"));
	if (owner && owner != pid)
		return error_set(err, _("%d is a thread of process %d: use -p %d"), pid, owner,
				 owner);
	if (owner)
		return error_set(
			err, _("process %d has ended or belongs to the kernel: choose another PID"),
			pid);
	return error_set(
		err, _("there is no process %d: look the PID up with pgrep, or use -C NAME"), pid);
}

static bool pin(struct monitor *monitor, pid_t pid, struct error *err)
{
	struct tracked *tracked = (struct tracked *)table_find_pid(&monitor->table, pid);

	if (!tracked || tracked->process.zombie)
		return explain_missing(pid, err);
	tracked->pinned = true;
	return true;
}

bool scope_seed(struct monitor *monitor, struct error *err)
{
	const struct scope *scope = &monitor->options.scope;
	VEC(pid_t) named = { 0 };
	bool found = true;
	size_t before;

	for (size_t i = 0; i < scope->pid_count; i++)
		vec_push(&named, scope->pids[i]);
	if (scope->held)
		vec_push(&named, scope->held);

	vec_each(pid, &named)
		invite(monitor, *pid, true);
	/* A census goes by PID, so after a wrap-around it meets some children before their parents.
	 */
	do {
		before = monitor->tracked.count;
		roster_census(monitor);
	} while (scope->children && monitor->tracked.count > before &&
		 clock_now() < monitor->table.started_ns + NS_PER_S / 10);
	vec_each(pid, &named) {
		invite(monitor, *pid, false);
		found = found && pin(monitor, *pid, err);
	}
	vec_free(&named);
	return found;
}
