/* What a process is, and what it uses of each limit, read from the kernel's own counters. */
#pragma once

#include "task.bpf.h"

#define CGROUP_LEVELS 12
#define MOST_CPUS 1024

const volatile __u32 possible_cpus;

/* Never written. Where its copies lie tells where each CPU's copy of any variable does. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} landmark SEC(".maps");

/* How many processes each live process in scope has forked, if any. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 4096);
	__type(key, struct abi_process_key);
	__type(value, __u64);
} forks SEC(".maps");

static __always_inline __u64 facts_forked(const struct abi_process_key *key)
{
	__u64 *count = bpf_map_lookup_elem(&forks, key);

	return count ? *count : 0;
}

/* The lock's word, which is 0 while nobody holds it or waits for it. */
static __always_inline __u64 facts_mmap_lock(struct mm_struct *mm, const enum pointer kind)
{
	if (!bpf_core_field_exists(mm->mmap_lock.count))
		return 0;
	return FIELD(kind, mm, mmap_lock.count.counter);
}

static __always_inline void facts_image(struct task_struct *task, const enum pointer kind,
					struct abi_image *image)
{
	struct file *program = FIELD_OF_FIELD(kind, task, mm, exe_file);
	struct inode *inode = FIELD(kind, program, f_inode);
	struct nsproxy *namespaces = FIELD(kind, task, nsproxy);

	image->inode = FIELD(kind, inode, i_ino);
	image->device = FIELD_OF_FIELD(kind, inode, i_sb, s_dev);
	image->mount_namespace = FIELD_OF_FIELD(kind, namespaces, mnt_ns, ns.inum);
}

/* File, anonymous and shared pages; the third counter is of swap. */
static __always_inline __s64 rss_pages(struct mm_struct *mm)
{
	struct mm_struct___before_6_2 *old = (void *)mm;

	if (bpf_core_field_exists(old->rss_stat.count))
		return BPF_CORE_READ(old, rss_stat.count[0].counter) +
		       BPF_CORE_READ(old, rss_stat.count[1].counter) +
		       BPF_CORE_READ(old, rss_stat.count[3].counter);
	if (bpf_core_field_exists(mm->rss_stat[0].count))
		return BPF_CORE_READ(mm, rss_stat[0].count) + BPF_CORE_READ(mm, rss_stat[1].count) +
		       BPF_CORE_READ(mm, rss_stat[3].count);
	return -1;
}

/*
 * From 6.2 each CPU holds back a remainder of each counter, of up to twice as many pages as there
 * are CPUs. It is global so that the verifier goes through its loop only once.
 */
__noinline int rss_remainder(__u64 address)
{
	static volatile __u64 passage;
	struct mm_struct *mm = (void *)address;
	__u32 zero = 0;
	int sum = 0;

	if (!bpf_core_field_exists(mm->rss_stat[0].counters))
		return 0;

	struct bpf_array *array = (void *)as_number(&landmark, &passage);
	__u64 base = (__u64)BPF_CORE_READ(array, pptrs[0]);
	__u64 file = (__u64)BPF_CORE_READ(mm, rss_stat[0].counters) - base;
	__u64 anonymous = (__u64)BPF_CORE_READ(mm, rss_stat[1].counters) - base;
	__u64 shared = (__u64)BPF_CORE_READ(mm, rss_stat[3].counters) - base;

#pragma nounroll
	for (__u32 cpu = 0; cpu < MOST_CPUS && cpu < possible_cpus; cpu++) {
		__u64 copy = as_number(bpf_map_lookup_percpu_elem(&landmark, &zero, cpu), &passage);
		__s32 parts[3];

		read_kernel(parts[0], (void *)(copy + file));
		read_kernel(parts[1], (void *)(copy + anonymous));
		read_kernel(parts[2], (void *)(copy + shared));
		sum += parts[0] + parts[1] + parts[2];
	}
	return sum;
}

/* The count that RLIMIT_NPROC is held against. */
static __always_inline __s64 user_tasks(const struct cred *cred)
{
	if (bpf_core_field_exists(cred->user->processes))
		return BPF_CORE_READ(cred, user, processes.counter);

	struct ucounts *counts = BPF_CORE_READ(cred, ucounts);
	__s64 count;

	if (bpf_core_field_exists(counts->rlimit))
		return BPF_CORE_READ(counts, rlimit[0].counter);
	if (!bpf_core_enum_value_exists(enum ucount_type, UCOUNT_RLIMIT_NPROC))
		return -1;
	read_kernel(count, (__s64 *)__builtin_preserve_access_index(&counts->ucount[0]) +
				   bpf_core_enum_value(enum ucount_type, UCOUNT_RLIMIT_NPROC));
	return count;
}

static __always_inline void facts_user(struct task_struct *task, const enum pointer kind,
				       struct abi_facts *facts)
{
	const struct cred *cred = FIELD(kind, task, real_cred);
	__u32 capabilities;

	bpf_core_read(&capabilities, sizeof(capabilities), &cred->cap_effective);
	facts->uid = FIELD(kind, cred, uid.val);
	facts->user_tasks = user_tasks(cred);
	facts->nproc_max = FIELD_OF_FIELD(kind, task, signal, rlim[RLIMIT_NPROC].rlim_cur);
	if (!facts->uid || (capabilities & (1 << CAP_SYS_ADMIN | 1 << CAP_SYS_RESOURCE) &&
			    !FIELD_OF_FIELD(kind, cred, user_ns, level)))
		facts->nproc_max = -1;
}

static __always_inline void facts_cgroup(struct task_struct *task, const enum pointer kind,
					 struct abi_facts *facts)
{
	struct css_set *set = FIELD(kind, task, cgroups);
	struct pids_cgroup *group;

	facts->cgroup_tasks = facts->cgroup_max = -1;
	facts->cgroup_id = facts->own_cgroup_id = 0;
	if (!bpf_core_enum_value_exists(enum cgroup_subsys_id, pids_cgrp_id))
		return;
	read_kernel(group, (void **)__builtin_preserve_access_index(&set->subsys[0]) +
				   bpf_core_enum_value(enum cgroup_subsys_id, pids_cgrp_id));
	facts->own_cgroup_id = BPF_CORE_READ(group, css.cgroup, kn, id);
#pragma nounroll
	for (int level = 0; level < CGROUP_LEVELS; level++) {
		struct pids_cgroup *parent = (void *)BPF_CORE_READ(group, css.parent);

		if (!parent)
			break;

		__s64 tasks = BPF_CORE_READ(group, counter.counter);
		__s64 max = BPF_CORE_READ(group, limit.counter);

		if (max <= PID_MAX_LIMIT &&
		    (!facts->cgroup_id || tasks * facts->cgroup_max > facts->cgroup_tasks * max)) {
			facts->cgroup_tasks = tasks;
			facts->cgroup_max = max;
			facts->cgroup_id = BPF_CORE_READ(group, css.cgroup, kn, id);
		}
		group = parent;
	}
}

static __always_inline void facts_namespace(struct task_struct *leader, struct abi_facts *facts)
{
	struct pid *pid = BPF_CORE_READ(leader, thread_pid);
	struct upid *upid = upid_at(pid, BPF_CORE_READ(pid, level));
	struct pid_namespace *space = BPF_CORE_READ(upid, ns);

	facts->own_pid = BPF_CORE_READ(upid, nr);
	facts->pid_namespace = BPF_CORE_READ(space, ns.inum);
	facts->namespace_pids = BPF_CORE_READ(space, pid_allocated) & ~PIDNS_ADDING;
	facts->namespace_pid_max =
		bpf_core_field_exists(space->pid_max) ? BPF_CORE_READ(space, pid_max) : -1;
}

/* `task` is any thread of the process; it should be a live one. */
static __always_inline void facts_read(struct task_struct *task, const enum pointer kind,
				       const struct abi_process_key *key, struct abi_facts *facts)
{
	struct task_struct *leader = FIELD(kind, task, group_leader);
	struct mm_struct *mm = FIELD(kind, task, mm);

	facts_image(task, kind, &facts->image);
	BPF_CORE_READ_STR_INTO(&facts->comm, leader, comm);
	facts->parent = task_id(FIELD_OF_FIELD(kind, leader, real_parent, group_leader), kind);
	facts->tasks = FIELD_OF_FIELD(kind, task, signal, nr_threads);
	facts->leader_exited = FIELD(kind, leader, exit_state) != 0;
	facts->address_space_max = FIELD_OF_FIELD(kind, task, signal, rlim[RLIMIT_AS].rlim_cur);
	facts->rss_pages = facts->mapped_pages = facts->map_count = -1;
	facts->forked = facts_forked(key);
	facts->execs = FIELD(kind, task, self_exec_id);
	facts->mmap_locked = false;
	if (mm) {
		facts->mmap_locked = (facts_mmap_lock(mm, kind) & RWSEM_WRITER_OR_WAITERS) != 0;
		facts->rss_pages = rss_pages(mm);
		facts->mapped_pages = FIELD(kind, mm, total_vm);
		facts->map_count = FIELD(kind, mm, map_count);
	}
	facts_namespace(leader, facts);
	facts_user(task, kind, facts);
	facts_cgroup(task, kind, facts);
}

static __noinline int facts_fill(struct task_struct *task, const struct abi_process_key *key,
				 struct abi_facts *facts)
{
	facts_read(task, UNTYPED, key, facts);
	return 0;
}
