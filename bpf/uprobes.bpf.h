/* What user space must know before it plants or removes a probe. No lock is taken. */
#pragma once

#include "facts.bpf.h"

/* The result of identify_probe(). There is one caller, so it needs no lock. */
__u64 probed_inode;

/*
 * 0 while the lock is free or its writer is at work. Otherwise a value that changes when a writer
 * has had the lock. The kernel does not record who its readers are.
 */
static __always_inline __u64 lock_signature(struct mm_struct *mm)
{
	__u64 word = facts_mmap_lock(mm, UNTYPED);
	struct task_struct *writer = NULL;

	if (!word)
		return 0;
	if (word & RWSEM_WRITER && bpf_core_field_exists(mm->mmap_lock.owner)) {
		writer = (void *)(BPF_CORE_READ(mm, mmap_lock.owner.counter) & ~RWSEM_OWNER_FLAGS);
		if (writer && !task_state(writer, UNTYPED))
			return 0;
	}
	return mix(mix((__u64)writer, BPF_CORE_READ(mm, total_vm)), BPF_CORE_READ(mm, map_count)) |
	       1;
}

/* Lists the threads that are traced, or whose process's mmap lock is held. */
SEC("iter/task")
int list_hazards(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct abi_hazard hazard = {};

	if (!task || !task->mm || task->flags & PF_KTHREAD)
		return 0;

	struct task_struct *leader = task->group_leader;

	if (task->pid == task->tgid || !leader->mm)
		hazard.lock = lock_signature(task->mm);
	hazard.traced = task->ptrace != 0;
	if (!hazard.lock && !hazard.traced)
		return 0;
	hazard.pid = task_id(leader, TYPED);
	bpf_core_read(hazard.comm, sizeof(hazard.comm), &leader->comm);
	bpf_seq_write(context->meta->seq, &hazard, sizeof(hazard));
	return 0;
}

static __always_inline struct inode *inode_of_probe(__u64 fd)
{
	struct file **files = BPF_CORE_READ(task_current(), files, fdt, fd), *file;

	read_kernel(file, files + fd);
	if (bpf_core_type_exists(struct bpf_perf_link)) {
		struct bpf_perf_link *link = BPF_CORE_READ(file, private_data);

		file = BPF_CORE_READ(link, perf_file);
	}

	struct perf_event *perf = BPF_CORE_READ(file, private_data);
	struct trace_probe_event *event =
		kernel_container(BPF_CORE_READ(perf, tp_event), struct trace_probe_event, call);
	struct trace_probe *probe =
		kernel_container(BPF_CORE_READ(event, probes.next), struct trace_probe, list);
	struct trace_uprobe *user = kernel_container(probe, struct trace_uprobe, tp);

	if (bpf_core_field_exists(user->inode))
		return BPF_CORE_READ(user, inode);
	return BPF_CORE_READ(user, uprobe, inode);
}

/*
 * Given the descriptor of a probe's link, finds the inode that the probe is in, which lies below
 * any overlay. Returns whether that file is mapped by anybody, in any namespace.
 */
SEC("raw_tp")
int identify_probe(struct bpf_raw_tracepoint_args *context)
{
	probed_inode = 0;
	if (!bpf_core_type_exists(struct trace_uprobe))
		return 1;

	struct inode *inode = inode_of_probe(context->args[0]);
	struct address_space *pages = BPF_CORE_READ(inode, i_mapping);

	if (!pages)
		return 1;
	probed_inode = (__u64)inode;
	return !bpf_core_field_exists(pages->i_mmap.rb_root.rb_node) ||
	       BPF_CORE_READ(pages, i_mmap.rb_root.rb_node);
}
