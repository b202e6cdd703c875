/* The probe with neither BPF nor perf: changes in the number of threads pass for spawns and exits.
 */
#include "probe/probe.h"
#include "probe/procfs.h"
#include "proc/limits.h"
#include "util/clock.h"

/* What has been seen of one process. */
struct net_change {
	struct abi_facts facts;
	uint64_t listing; /* the last that met it */
	uint64_t spawned, exited;
};

struct proc_probe {
	struct probe probe;
	struct procfs *procfs;
	uint64_t opened_ns, listings;
	struct hash changes; /* by PID */
	process_fn *visit;   /* during a listing */
	void *context;
};

uint64_t probe_read_cpu_time(UNUSED struct probe *probe, pid_t pid)
{
	/* As clock_getcpuclockid() makes it, without the system call by which that checks the PID.
	 */
	return clock_read((clockid_t)(~(unsigned int)pid << 3 | 2));
}

struct machine_limits probe_read_machine(UNUSED struct probe *probe, double *load)
{
	if (getloadavg(load, 1) != 1)
		*load = -1;
	return limits_read_machine();
}

static void close_probe(struct probe *probe)
{
	struct proc_probe *proc = (struct proc_probe *)probe;

	procfs_free(proc->procfs);
	hash_free(&proc->changes, free);
	free(proc);
}

static void invite(struct probe *probe, pid_t pid, bool on)
{
	procfs_invite(((struct proc_probe *)probe)->procfs, pid, on);
}

static int64_t live_threads(const struct abi_facts *facts)
{
	return (int64_t)facts->tasks - facts->leader_exited;
}

static void note_change(void *context, const struct abi_facts *facts)
{
	struct proc_probe *proc = context;
	struct net_change *change = hash_get(&proc->changes, facts->key.pid);
	int64_t now = live_threads(facts), before;

	if (change && change->facts.key.start_ns == facts->key.start_ns) {
		before = live_threads(&change->facts);
	} else {
		before = facts->key.start_ns > proc->opened_ns ? 1 : now;
		change = xcalloc(1, sizeof(*change));
		free(hash_put(&proc->changes, facts->key.pid, change));
	}
	if (now > 0) {
		change->spawned += MAX(now - before, 0);
		change->exited += MAX(before - now, 0);
		change->facts = *facts;
	}
	change->listing = proc->listings;
	proc->visit(proc->context, facts);
}

static bool drop_if_gone(void *item, void *listing)
{
	if (((struct net_change *)item)->listing == *(uint64_t *)listing)
		return false;
	free(item);
	return true;
}

static bool list_processes(struct probe *probe, process_fn *visit, void *context)
{
	struct proc_probe *proc = (struct proc_probe *)probe;

	proc->visit = visit;
	proc->context = context;
	proc->listings++;
	if (!procfs_list_processes(proc->procfs, note_change, proc))
		return false;
	hash_remove_if(&proc->changes, drop_if_gone, &proc->listings);
	return true;
}

static void each_activity(struct probe *probe, activity_fn *visit, void *context)
{
	const struct net_change *change;

	hash_each(change, &((struct proc_probe *)probe)->changes)
		if (change->spawned || change->exited)
			visit(context, &change->facts.key,
			      &(struct abi_activity){ .tally = { .spawned = change->spawned,
								 .exited = change->exited },
						      .facts = change->facts });
}

static void forget_process(struct probe *probe, const struct abi_process_key *key)
{
	struct hash *changes = &((struct proc_probe *)probe)->changes;
	const struct net_change *change = hash_get(changes, key->pid);

	if (change && change->facts.key.start_ns == key->start_ns)
		free(hash_take(changes, key->pid));
}

static const struct probe_ops ops = {
	.close = close_probe,
	.invite = invite,
	.list_processes = list_processes,
	.each_activity = each_activity,
	.forget_process = forget_process,
	.cpu_time = probe_read_cpu_time,
	.read_machine = probe_read_machine,
};

struct probe *probe_open_proc(const struct abi_scope *scope, const char *cgroup)
{
	struct proc_probe *proc = xcalloc(1, sizeof(*proc));

	proc->probe = (struct probe){ .ops = &ops, .fds = { -1, -1 } };
	proc->procfs = procfs_new(scope, cgroup);
	proc->opened_ns = clock_now();
	return &proc->probe;
}
