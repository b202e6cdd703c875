/* What the BPF programs and user space share. */
#pragma once

#ifndef __bpf__
#include <linux/types.h>
#endif

enum {
	ABI_BUCKETS = 352, /* reaches 208 days */
};

/* Under 4,096 ns a bucket is 256 ns wide; from there each doubling has eight. */
static inline __attribute__((always_inline)) __u32 abi_bucket(__u64 ns)
{
	__u64 value = ns >> 8, shift = 0;

	/* Without branches, since the verifier follows each one. */
	for (__u64 step = 32; step; step >>= 1) {
		__u64 by = ((7 - (value >> step)) >> 63) * step;

		value >>= by;
		shift += by;
	}
	value += 8 * shift;
	return value < ABI_BUCKETS ? value : ABI_BUCKETS - 1;
}

/* DWARF register numbers. */
#if defined(__x86_64__) || defined(__TARGET_ARCH_x86)
enum {
	ABI_FP = 6,
	ABI_SP = 7,
	ABI_REGISTERS = 16,
};
#else
enum {
	ABI_FP = 29,
	ABI_LR = 30,
	ABI_SP = 31,
	ABI_REGISTERS = 32,
};
#endif

/* A thread's registers in user space. */
struct abi_registers {
	__u64 r[ABI_REGISTERS];
	__u64 pc;
	__u64 thread_pointer; /* fs_base, or tpidr_el0 */
	__s64 syscall;	      /* the one that it is in, or negative */
	__u64 arguments[6];
};

enum abi_interp {
	ABI_INTERP_NONE,
	ABI_INTERP_PYTHON,
	ABI_INTERP_RUBY,
};

enum {
	ABI_INTERP_BYTES = 8192, /* the most that is copied of an interpreter's frames */
};

struct interp_copy {
	__u64 path; /* a hash of the calls copied: equal for equal stacks */
	__u32 size; /* bytes used of `data` */
	__u32 padding;
	__u64 data[ABI_INTERP_BYTES / 8];
};

/* How to find an interpreter's frames in one process. A forked child inherits it. */
struct abi_plan {
	__u64 interp;	 /* enum abi_interp */
	__u64 words[31]; /* addresses and offsets, laid out by that interpreter's module */
};

/* What a program learns of the running kernel by looking at our own thread. */
struct abi_machine {
	__u64 pid_namespace; /* its kernel address */
	__u32 pid_level;
	__u32 registers_offset; /* from the start of a task's kernel stack */
};

/* PIDs are reused, so a process is known by its start time too. Ids are of our PID namespace. */
struct abi_process_key {
	__u64 start_ns;
	__u32 pid;
	__u32 padding;
};

/* Counting spawns. */

enum {
	ABI_SHORT_LIFE_NS = 1000000000,
	ABI_SLOW_NS = 1000000,
	ABI_CREATOR_STACK_BYTES = 64 * 1024,
	ABI_MOST_NAMES = 8,
	ABI_BIRTH_SLOTS = 1024,
	/* Stale words can split a route. Past this many, only the depth tells a process's apart. */
	ABI_FINE_ROUTES = 256,
};

/* A process's name. The mask covers it and its NUL, since older kernels leave litter after that. */
struct abi_name {
	__u64 text[2], mask[2];
};

struct abi_scope {
	__u8 limited; /* 0: every process */
	__u8 children;
	__u8 by_comm; /* how many of `names` are used */
	__u8 by_cgroup;
	__u32 cgroup_hierarchy; /* 0 for cgroup v2 */
	__u64 cgroup_id;
	struct abi_name names[ABI_MOST_NAMES];
};

/* Which program a process runs, and among which libraries. */
struct abi_image {
	__u64 inode;
	__u32 device;
	__u32 mount_namespace;
};

/* A process at one instant. -1 is unknown, and in a limit, unlimited. */
struct abi_facts {
	struct abi_process_key key;
	struct abi_image image;
	char comm[16];
	__u32 parent, uid;
	__u32 tasks; /* with a main thread that has exited */
	__u8 leader_exited;
	__u8 mmap_locked; /* a read of its memory or mappings would have to wait now */
	__u8 forbidden;	  /* we may not read its memory; only /proc tells that */
	__u8 padding;
	__u64 forked;	     /* processes, since watching began */
	__u32 execs;	     /* goes up at each exec; a forked child starts with its parent's */
	__u32 own_pid;	     /* in its own PID namespace; 0 where unknown */
	__u32 pid_namespace; /* the inode number of /proc/PID/ns/pid; 0 where unknown */
	/* The ids in use in that namespace, and its own pid_max, which came in Linux 6.14. */
	__s32 namespace_pids, namespace_pid_max;
	__u32 padding2;
	__u64 cpu_ns; /* in a listing, if it has one thread; else 0 */
	__s64 rss_pages, mapped_pages, map_count;
	__s64 user_tasks;
	__s64 nproc_max, address_space_max;
	__s64 cgroup_tasks, cgroup_max;
	__u64 cgroup_id, own_cgroup_id;
};

/* The fields of struct tally. */
struct abi_tally {
	__u64 spawned, exited, failed, short_lived, timed, new_stacks;
	__u64 slow, slow_cpu_ns, slow_memory_ns, slow_lock_ns;
};

struct abi_histogram {
	__u64 sum_ns, max_ns;
	__u32 buckets[ABI_BUCKETS]; /* they may wrap: only differences are used */
};

/* The value for each process that has created or ended a thread. User space deletes it. */
struct abi_activity {
	struct abi_tally tally;
	struct abi_histogram latency, lifetime;
	struct abi_facts facts; /* at a recent spawn, for a process that no listing will meet */
	struct abi_facts failure_facts;
	__u64 failure_ns, failure_route;
	__u32 failure_error;
	__u32 routes;
	__u64 ended_ns;
};

/*
 * Creations that look alike from the kernel: the same start function, stack depth and return
 * addresses near the top of the stack. Routes are counted exactly. Most have one true stack; the
 * stacks that are sampled say which, and divide the counts of those that have several.
 */
struct abi_route {
	struct abi_process_key process;
	struct abi_tally tally;
	__u64 seen, skipped;		 /* creations, and those of them that were not sampled */
	__u64 seen_at_sample, sample_ns; /* `sample_ns` is 0 while a stack is wanted at any cost */
	__u64 paced_ns;	   /* when its creations would be through, at a pace that is no flood */
	__u64 stacks_lost; /* samples that it needed, and for which the ring had no room */
	/*
	 * Threads whose stack, once they had ended, was given to a new thread; so they were joined
	 * or detached. It may fall a little short.
	 */
	__u64 stacks_reused;
};

/* For each live thread whose creation was seen. */
struct abi_birth {
	__u64 route;
	__u64 ticket; /* of its creator's stack, or 0 */
	__u32 creator;
	__u32 kernel_tid;
};

enum abi_record_kind {
	ABI_FORK,
	ABI_EXEC,
	ABI_LEADER_EXIT,
	ABI_EXIT,
	ABI_MAPPING,
	ABI_INTERP, /* just before the ABI_STACK of the same ticket */
	ABI_STACK,
	ABI_OUTCOME,
	ABI_RENAME,
	ABI_THREAD_EXIT,
};

/* Starts each record of the ring that is always read. */
struct abi_record {
	struct abi_process_key process;
	__u64 ticket; /* ties together the records of one sampled creation */
	__u32 kind;
	__u32 tid;
};

/* ABI_FORK to ABI_EXIT */
struct abi_life_record {
	struct abi_record head;
	struct abi_image image;
	char comm[16];
	__u64 forked; /* these two as in abi_facts */
	__u32 execs;
	__u32 padding;
};

struct abi_mapping_record {
	struct abi_record head;
	__u64 start, end, offset, inode;
	__u32 device;
	__u32 path_size;
	char path[768]; /* its parts, last first, each ending in NUL */
};

struct abi_interp_record {
	struct abi_record head;
	struct interp_copy copy; /* cut after `size` bytes of data */
};

struct abi_stack_record {
	struct abi_record head;
	struct abi_registers registers;
	__u64 route;
	__u64 weight;	     /* how many creations it stands for */
	__u64 start_address; /* 0 if taken in the kernel, with no probe in pthread_create */
	__u64 stack_size;    /* asked for; 0 for the default */
	__u64 stack_rlimit;
	char comm[16];
	__u32 own_tid;
	__u32 size;
	__u8 stack[]; /* from the stack pointer */
};

struct abi_outcome_record {
	struct abi_record head; /* `tid` is the new thread's */
	struct abi_tally tally; /* of this one creation */
	__s64 latency_ns;
	__u64 thread_pointer;
	__u64 stack_size; /* as given to clone3, or 0 */
	__u32 own_tid;
	__u32 error;
};

/* ABI_RENAME and ABI_THREAD_EXIT */
struct abi_thread_record {
	struct abi_record head;
	__u64 lifetime_ns;
	char comm[16];
};

/* The ring that is filled only while someone reads events. */
struct abi_event {
	struct abi_process_key process;
	__u64 time_ns;
	__u64 route, ticket;
	__u64 start_address;
	__s64 latency_ns;
	__u32 creator, tid;
	__u32 error;
	__u32 lost; /* the count of events lost, as it stood */
	char comm[16];
};

/* A process that stands in the way of planting or removing a probe. */
struct abi_hazard {
	__u64 lock; /* 0 unless its mmap lock is held; the same for as long as that hold lasts */
	__u32 pid;
	__u32 traced;
	char comm[16];
};

/* Sampling. */

enum {
	ABI_WANTED_BITS = 1 << 18,
	ABI_KERNEL_FRAMES = 48,
	ABI_RED_ZONE = 128,
	ABI_RUNNING_STACK_BYTES = 256 * 1024,
};

/* The kernel's state bits, which differ between versions, reduced to what they mean. */
enum abi_status {
	ABI_ON_CPU,
	ABI_QUEUED, /* ready, and waiting for a CPU or for its cgroup's quota */
	ABI_ASLEEP, /* also in TASK_IDLE */
	ABI_UNINTERRUPTIBLE,
	ABI_STOPPED, /* by a signal */
	ABI_TRACED,  /* stopped by a debugger */
	ABI_FROZEN,  /* by the freezer of either cgroup version */
};

struct abi_thread {
	__u64 task; /* its kernel address */
	__u64 start_ns;
	__u64 switches;
	__u64 sleeps; /* the voluntary ones of `switches` */
	__u64 cpu_ns;
	__u64 queued_ns; /* its whole wait for a CPU, with any that is going on; 0 where unknown */
	__u64 ran_ns;	 /* when it last was on a CPU, or a little later; 0 where unknown */
	__u32 pid, tid, kernel_tid;
	__u32 state;	  /* the kernel's bits; 0 is runnable */
	__s32 cpu;	  /* the one that it is on, or -1 */
	__u16 status;	  /* enum abi_status */
	__u16 has_detail; /* in a listing: an abi_detail follows, with `kernel_depth` frames */
	char comm[16];
};

struct abi_detail {
	struct abi_registers registers;
	__u64 stack_top; /* 0 where unknown */
	__u64 uretprobe_trampoline, uretprobe_return;
	__u32 own_tid;
	__u32 kernel_depth;
	__u64 kernel[ABI_KERNEL_FRAMES];
};

/* Which threads of a listing get an abi_detail, besides those in state D. Never one on a CPU. */
enum abi_details {
	ABI_DETAILS_CHANGED, /* those that have run since their last detail */
	ABI_DETAILS_NONE,
	ABI_DETAILS_ALL,
};

enum abi_look {
	ABI_LOOK_SWITCHES, /* only whether it has run */
	ABI_LOOK_MOTION,   /* its state and times too */
	ABI_LOOK_REGISTERS,
	ABI_LOOK_STACK, /* run on its CPU */
};

enum abi_sighting {
	ABI_GONE,
	ABI_SEEN,
	ABI_ELSEWHERE, /* for ABI_LOOK_STACK: it has left that CPU */
};
