/*
 * The kernel's structures, cut down to the fields that are read. libbpf finds the true offsets at
 * load time. A name with three underscores is another version of the same structure.
 */
#pragma once

#include <linux/bpf.h>
#include <linux/types.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define PF_EXITING 0x4
#define PF_FROZEN 0x10000 /* until 6.0 */
#define PF_KTHREAD 0x200000
#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_STOPPED 0x4
#define TASK_TRACED 0x8
#define TASK_WAKING 0x200
#define TASK_NOLOAD 0x400
#define TASK_NEW 0x800
#define TASK_FROZEN 0x8000 /* from 6.1 */
#define RWSEM_WRITER 0x1
#define RWSEM_OWNER_FLAGS 0x7
#define RWSEM_WRITER_OR_WAITERS 0x7
#define MAX_RT_PRIO 100
#define PIDNS_ADDING (1U << 31)
#define CLONE_THREAD 0x10000
#define SIGNAL_GROUP_EXIT 0x4
#define VM_EXEC 0x4
#define RLIMIT_STACK 3
#define RLIMIT_NPROC 6
#define RLIMIT_AS 9
#define CAP_SYS_ADMIN 21
#define CAP_SYS_RESOURCE 24
#define PID_MAX_LIMIT (4 * 1024 * 1024)
#define NR_CLONE3 435

enum cgroup_subsys_id {
	pids_cgrp_id,
};

/* 5.14 to 6.0 */
enum ucount_type {
	UCOUNT_RLIMIT_NPROC,
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct {
	int counter;
} atomic_t;

typedef struct {
	__s64 counter;
} atomic64_t;

typedef atomic64_t atomic_long_t;

struct list_head {
	struct list_head *next;
};

struct pt_regs {
	int unused;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct rlimit {
	unsigned long rlim_cur;
};

struct signal_struct {
	__u64 sum_sched_runtime;
	atomic_t live;
	int nr_threads;
	unsigned int flags;
	struct rlimit rlim[16];
};

struct user_struct {
	atomic_t processes; /* until 5.13 */
};

struct ucounts {
	atomic_long_t ucount[1];
	atomic_long_t rlimit[1]; /* from 6.1 */
};

struct user_namespace {
	int level;
};

struct cred {
	struct {
		__u32 val;
	} uid;
	struct {
		__u64 unused;
	} cap_effective;
	struct user_struct *user;
	struct user_namespace *user_ns;
	struct ucounts *ucounts; /* from 5.14 */
};

struct kernfs_node {
	__u64 id;
};

struct cgroup_root {
	int hierarchy_id;
};

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
};

struct cgroup {
	struct cgroup_subsys_state self;
	struct kernfs_node *kn;
	struct cgroup_root *root;
};

struct pids_cgroup {
	struct cgroup_subsys_state css;
	atomic64_t counter, limit;
};

struct css_set {
	struct cgroup_subsys_state *subsys[1];
	struct cgroup *dfl_cgrp;
	struct list_head cgrp_links;
};

struct cgrp_cset_link {
	struct cgroup *cgrp;
	struct list_head cgrp_link;
};

struct super_block {
	__u32 s_dev;
};

struct rb_root {
	struct rb_node *rb_node;
};

struct rb_root_cached {
	struct rb_root rb_root;
};

struct address_space {
	struct rb_root_cached i_mmap;
};

struct inode {
	struct address_space *i_mapping;
	unsigned long i_ino;
	struct super_block *i_sb;
};

struct qstr {
	const unsigned char *name;
};

struct dentry {
	struct dentry *d_parent;
	struct qstr d_name;
};

struct vfsmount {
	struct dentry *mnt_root;
};

struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
};

struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
};

struct file {
	struct path f_path;
	struct inode *f_inode;
	void *private_data;
};

struct fdtable {
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

/* From 5.15. Before that, a probe's link is the perf event's own descriptor. */
struct bpf_perf_link {
	struct file *perf_file;
};

struct trace_event_call {
	int flags;
};

struct perf_event {
	struct trace_event_call *tp_event;
};

struct trace_probe_event {
	struct trace_event_call call;
	struct list_head probes;
};

struct trace_probe {
	struct list_head list;
};

struct uprobe {
	struct inode *inode;
};

struct trace_uprobe {
	struct inode *inode;   /* until 6.11 */
	struct uprobe *uprobe; /* from 6.12 */
	struct trace_probe tp;
};

struct fs_struct {
	struct path root;
};

struct ns_common {
	unsigned int inum;
};

struct pid_namespace {
	unsigned int pid_allocated;
	int pid_max; /* from 6.14 */
	struct ns_common ns;
};

struct mnt_namespace {
	struct ns_common ns;
};

struct nsproxy {
	struct mnt_namespace *mnt_ns;
};

struct vm_area_struct {
	unsigned long vm_start, vm_end, vm_pgoff, vm_flags;
	struct file *vm_file;
};

struct xol_area {
	unsigned long vaddr;
};

struct uprobes_state {
	struct xol_area *xol_area;
};

struct return_instance {
	unsigned long orig_ret_vaddr;
};

struct uprobe_task {
	struct return_instance *return_instances;
};

struct percpu_counter {
	__s64 count;
	__s32 *counters;
};

struct bpf_array {
	void *pptrs[1];
};

struct rw_semaphore {
	atomic_long_t count, owner; /* not with PREEMPT_RT */
};

struct mm_struct {
	int map_count;
	struct rw_semaphore mmap_lock;
	unsigned long total_vm, start_code, end_code, start_stack;
	struct percpu_counter rss_stat[4];
	struct file *exe_file;
	struct uprobes_state uprobes_state;
};

struct mm_rss_stat {
	atomic_long_t count[4];
};

struct mm_struct___before_6_2 {
	struct mm_rss_stat rss_stat;
};

struct rq {
	__u64 clock, clock_task;
};

struct cfs_rq {
	struct rq *rq;
};

struct sched_entity {
	__u64 exec_start, sum_exec_runtime, prev_sum_exec_runtime, nr_migrations;
	struct cfs_rq *cfs_rq; /* with CONFIG_FAIR_GROUP_SCHED */
};

struct sched_info {
	unsigned long long run_delay, last_arrival, last_queued;
};

struct thread_struct {
	unsigned long fsbase;
	struct {
		unsigned long tp_value;
	} uw;
};

struct thread_info {
	__u32 cpu;
};

struct task_struct {
	struct thread_info thread_info;
	unsigned int __state;
	void *stack;
	unsigned int flags, ptrace;
	int on_cpu;
	int prio;
	struct sched_entity se;
	struct sched_info sched_info;
	struct mm_struct *mm;
	int exit_state;
	unsigned int frozen : 1;
	int pid, tgid;
	struct task_struct *real_parent, *group_leader;
	struct pid *thread_pid;
	struct list_head thread_node;
	unsigned long nvcsw, nivcsw, maj_flt;
	__u64 start_time, self_exec_id;
	const struct cred *real_cred;
	char comm[16];
	struct fs_struct *fs;
	struct files_struct *files;
	struct nsproxy *nsproxy;
	struct signal_struct *signal;
	struct css_set *cgroups;
	struct uprobe_task *utask;
	struct thread_struct thread;
};

struct task_struct___older {
	long state;	  /* until 5.13 */
	unsigned int cpu; /* until 5.15 */
};

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};

#pragma clang attribute pop

#define kernel_container(pointer, type, member)                                                    \
	((type *)((char *)(pointer)-bpf_core_field_offset(((type *)0)->member)))

/* The start of struct pt_regs, whose layout is part of the kernel's ABI. */
#ifdef __TARGET_ARCH_x86
struct user_registers {
	__u64 r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
	__s64 syscall;
	__u64 pc, cs, flags, sp;
};

#define NR_BPF 321
#define FIRST_ARGUMENT(regs) ((regs)->di)
#define SECOND_ARGUMENT(regs) ((regs)->si)
#define THIRD_ARGUMENT(regs) ((regs)->dx)
#define FOURTH_ARGUMENT(regs) ((regs)->cx)
#define RETURN_VALUE(regs) ((regs)->ax)
#else
struct user_registers {
	__u64 x[31], sp, pc, pstate, original_x0;
	__s32 syscall;
};

#define NR_BPF 280
#define FIRST_ARGUMENT(regs) ((regs)->x[0])
#define SECOND_ARGUMENT(regs) ((regs)->x[1])
#define THIRD_ARGUMENT(regs) ((regs)->x[2])
#define FOURTH_ARGUMENT(regs) ((regs)->x[3])
#define RETURN_VALUE(regs) ((regs)->x[0])
#endif
