#include "monitor/scope.h"

#include <errno.h>
#include <string.h>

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
		.limited = scope->pid_count || scope->held || scope->name_count || scope->cgroup,
		.children = scope->children || scope->held,
	};
	for (size_t i = 0; i < scope->name_count; i++)
		if (!spawns_scope_add_name(out, scope->names[i]))
			return error_set(err, _("-C takes at most %d names: use --cgroup or -p"),
					 ABI_MOST_NAMES);
	return !scope->cgroup || translate_cgroup(scope->cgroup, out, err);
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

static bool pin(const struct table *table, pid_t pid, struct error *err)
{
	struct tracked *tracked = (struct tracked *)table_find_pid(table, pid);

	if (!tracked || tracked->process.zombie)
		return explain_missing(pid, err);
	tracked->pinned = true;
	return true;
}

bool scope_seed(const struct parts *parts, struct processes *processes, struct error *err)
{
	const struct scope *scope = &parts->options->scope;
	struct probe *probe = parts->probe;
	VEC(pid_t) named = { 0 };
	bool found = true;
	size_t before;

	for (size_t i = 0; i < scope->pid_count; i++)
		vec_push(&named, scope->pids[i]);
	if (scope->held)
		vec_push(&named, scope->held);

	vec_each(pid, &named)
		probe->ops->invite(probe, *pid, true);
	/* A listing goes by PID, so after a wrap-around it meets children before their parents. */
	do {
		before = processes_all(processes)->count;
		processes_list(processes);
	} while (scope->children && processes_all(processes)->count > before &&
		 parts->now() < parts->table->started_ns + NS_PER_S / 10);
	vec_each(pid, &named) {
		probe->ops->invite(probe, *pid, false);
		found = found && pin(parts->table, *pid, err);
	}
	vec_free(&named);
	return found;
}
