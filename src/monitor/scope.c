#include "monitor/scope.h"

#include <errno.h>
#include <string.h>

#include "monitor/roster.h"
#include "probe/procfs.h"
#include "proc/cgroup.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/i18n.h"

static bool translate_cgroup(const char *path, struct abi_scope *out, struct error *err)
{
	struct cgroup_identity identity;

	if (!cgroup_identify(path, &identity, err))
		return false;
	out->by_cgroup = true;
	out->cgroup_id = identity.id;
	out->cgroup_hierarchy = identity.hierarchy;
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
		/*
		 * The kernel keeps 15 bytes of a name, and older ones leave litter after its end.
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
	/*
	 * A census goes by PID, so after a wrap-around it meets some children before their parents.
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
