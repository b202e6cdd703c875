/* Which processes are watched, and where their counts are kept. */
#pragma once

#include "task.bpf.h"

#define CGROUP_HIERARCHIES 20
#define CGROUP_DEPTH 16

const volatile struct abi_scope scope;

/* Creations and exits that could not be counted. */
__u64 lost;

/* Those named by PID, and descendants. With a start time of 0, a PID for the listing to adopt. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 16384);
	__type(key, struct abi_process_key);
	__type(value, __u32);
} members SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1024);
	__type(key, struct abi_process_key);
	__type(value, struct abi_activity);
} activities SEC(".maps");

/* Too large for the stack. */
static struct abi_activity blank_activity;

static __always_inline struct cgroup *cgroup_of(struct task_struct *task)
{
	struct css_set *set = BPF_CORE_READ(task, cgroups);

	if (!scope.cgroup_hierarchy)
		return BPF_CORE_READ(set, dfl_cgrp);

	struct list_head *node = BPF_CORE_READ(set, cgrp_links.next);

#pragma nounroll
	for (int i = 0; i < CGROUP_HIERARCHIES; i++) {
		struct cgrp_cset_link *link =
			kernel_container(node, struct cgrp_cset_link, cgrp_link);
		struct cgroup *group = BPF_CORE_READ(link, cgrp);

		if (BPF_CORE_READ(group, root, hierarchy_id) == scope.cgroup_hierarchy)
			return group;
		node = BPF_CORE_READ(node, next);
	}
	return NULL;
}

static __always_inline bool in_cgroup(struct task_struct *task)
{
	struct cgroup *group = cgroup_of(task);

#pragma nounroll
	for (int i = 0; group && i < CGROUP_DEPTH; i++) {
		if (BPF_CORE_READ(group, kn, id) == scope.cgroup_id)
			return true;
		group = (struct cgroup *)BPF_CORE_READ(group, self.parent);
	}
	return false;
}

static __always_inline bool has_comm(struct task_struct *task)
{
	struct task_struct *leader = BPF_CORE_READ(task, group_leader);
	__u64 comm[2];

	bpf_core_read(comm, sizeof(comm), &leader->comm);
#pragma unroll
	for (int i = 0; i < ABI_MOST_NAMES; i++)
		if (i < scope.by_comm &&
		    !(((comm[0] & scope.names[i].mask[0]) ^ scope.names[i].text[0]) |
		      ((comm[1] & scope.names[i].mask[1]) ^ scope.names[i].text[1])))
			return true;
	return false;
}

static __noinline int scope_selects(struct task_struct *task, const struct abi_process_key *key)
{
	return !scope.limited || bpf_map_lookup_elem(&members, key) ||
	       (scope.by_comm && has_comm(task)) || (scope.by_cgroup && in_cgroup(task));
}

/* A process that has counts stays in scope though it changes its name or cgroup. */
static __always_inline bool scope_holds(struct task_struct *task, const struct abi_process_key *key)
{
	return scope_selects(task, key) || bpf_map_lookup_elem(&activities, key);
}

static __always_inline void scope_adopt(const struct abi_process_key *key)
{
	__u32 yes = 1;

	if (bpf_map_update_elem(&members, key, &yes, BPF_ANY))
		__sync_fetch_and_add(&lost, 1);
}

/* The counts of a process in scope, made if need be. `cost` is added to `lost` if there is no room.
 */
static __always_inline struct abi_activity *scope_activity(struct task_struct *task,
							   const enum pointer kind,
							   struct abi_process_key *key,
							   const __u64 cost)
{
	if (!task_process_key(task, kind, key))
		return NULL;

	struct abi_activity *activity = bpf_map_lookup_elem(&activities, key);

	if (activity || !scope_selects(task, key))
		return activity;
	bpf_map_update_elem(&activities, key, &blank_activity, BPF_NOEXIST);
	activity = bpf_map_lookup_elem(&activities, key);
	if (!activity) {
		if (cost)
			__sync_fetch_and_add(&lost, cost);
		return NULL;
	}

	struct task_struct *leader = BPF_CORE_READ(task, group_leader);

	BPF_CORE_READ_STR_INTO(&activity->facts.comm, leader, comm);
	return activity;
}
