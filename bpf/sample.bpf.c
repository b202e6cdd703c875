/*
 * Looks at threads without stopping them. A thread that is off the CPU has its registers saved in
 * the kernel, and user space reads its stack; one that is on a CPU is copied there, in an
 * interrupt.
 */
#include "task.bpf.h"

#include "interp.bpf.h"

#define REMEMBERED 32768
#define UNKNOWN_STACK (16 * 1024)
#define BOUNCE_BYTES 2048

/*
 * Set on the kernels where copying user memory to a vmalloc address takes vmap_area_lock. In an
 * interrupt that locks up the machine if the interrupted thread holds that lock. Our globals are at
 * such addresses, and so is an interrupt's stack.
 */
const volatile bool avoid_vmalloc;

/* With its header it is under a page, so the kernel takes it from kmalloc. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u8[BOUNCE_BYTES]);
} bounces SEC(".maps");

/*
 * The processes to list, by the low bits of their ids: for a kernel that cannot list one process's
 * threads alone, or for many processes.
 */
__u8 wanted[ABI_WANTED_BITS / 8];
bool only_wanted;

__u32 details; /* enum abi_details */

/* The monotonic clock minus the scheduler's. */
__u64 clock_offset;

/*
 * Each thread's count of context switches when it was last listed, by the low bits of its id.
 * A collision only costs a detail that was not needed.
 */
__u32 remembered[REMEMBERED];

/* Results. There is one caller, so they need no lock. */
struct abi_thread thread;
struct abi_detail detail;
struct interp_copy interp;
__u64 stack_address, stack_size;
__u8 stack[ABI_RUNNING_STACK_BYTES + PAGE];

static __always_inline __s32 cpu_of(struct task_struct *task)
{
	struct task_struct___older *older = (void *)task;

	/* Its width differs between kernels. */
	if (!BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu))
		return -1;
	if (bpf_core_field_exists(older->cpu))
		return BPF_CORE_READ(older, cpu);
	return BPF_CORE_READ(task, thread_info.cpu);
}

static __always_inline enum abi_status status_of(struct task_struct *task, const enum pointer kind)
{
	__u32 state = thread.state;

	if (thread.cpu >= 0)
		return ABI_ON_CPU;
	/* Not by on_rq: from 6.12 a task that has gone to sleep may stay on its run queue. */
	if (!state || state & (TASK_WAKING | TASK_NEW))
		return ABI_QUEUED;
	if (state & TASK_TRACED)
		return ABI_TRACED;
	if (state & TASK_STOPPED)
		return ABI_STOPPED;
	if (state & TASK_FROZEN)
		return ABI_FROZEN;
	if (state & TASK_UNINTERRUPTIBLE && !(state & TASK_NOLOAD))
		return FIELD(kind, task, flags) & PF_FROZEN ? ABI_FROZEN : ABI_UNINTERRUPTIBLE;
	if (bpf_core_field_exists(task->frozen) && BPF_CORE_READ_BITFIELD_PROBED(task, frozen))
		return ABI_FROZEN;
	return ABI_ASLEEP;
}

/*
 * When it was last on a CPU, by the scheduler's clock. Its arrival plus the length of that run can
 * be too early, since the scheduler may restart the run's count. exec_start is the very instant,
 * but on a clock that leaves out its CPU's stolen time; adding all that was stolen until now can
 * only make it too late, which understates a wait.
 */
static __always_inline __u64 last_on_cpu(struct task_struct *task, const enum pointer kind)
{
	__u64 time = FIELD(kind, task, sched_info.last_arrival);

	if (!time)
		return 0;
	if (FIELD(kind, task, prio) >= MAX_RT_PRIO)
		time += thread.cpu_ns - FIELD(kind, task, se.prev_sum_exec_runtime);
	if (!bpf_core_field_exists(task->se.cfs_rq))
		return time;

	struct cfs_rq *fair = FIELD(kind, task, se.cfs_rq);
	struct rq *queue = FIELD(kind, fair, rq);
	__u64 updated = FIELD(kind, task, se.exec_start) - FIELD(kind, queue, clock_task);

	barrier_var(updated);
	updated += FIELD(kind, queue, clock);
	return updated > time ? updated : time;
}

/* The kernel adds a wait for a CPU to run_delay only when the wait is over. */
static __always_inline void read_times(struct task_struct *task, const enum pointer kind)
{
	thread.cpu_ns = FIELD(kind, task, se.sum_exec_runtime);
	if (!bpf_core_field_exists(task->sched_info.run_delay))
		return;

	__u64 ran = last_on_cpu(task, kind), now_ns = bpf_ktime_get_ns();

	thread.ran_ns =
		ran && (__s64)(ran + clock_offset) > 0 ? smaller(ran + clock_offset, now_ns) : 0;
	thread.queued_ns = FIELD(kind, task, sched_info.run_delay);
	if (thread.status != ABI_QUEUED)
		return;

	__u64 queued = FIELD(kind, task, sched_info.last_queued);
	__s64 waited = now_ns - clock_offset - queued;

	if (queued && waited > 0)
		thread.queued_ns += waited;
}

/* In this order, a thread that has been on a CPU since the last call shows in one or the other. */
static __always_inline void read_switches(struct task_struct *task, const enum pointer kind)
{
	thread.cpu = cpu_of(task);
	thread.sleeps = FIELD(kind, task, nvcsw);
	thread.switches = thread.sleeps + FIELD(kind, task, nivcsw);
}

static __always_inline void read_motion(struct task_struct *task, const enum pointer kind)
{
	thread.state = task_state(task, kind);
	read_switches(task, kind);
	thread.status = status_of(task, kind);
	read_times(task, kind);
}

static __noinline int read_detail(struct task_struct *task)
{
	task_copy_registers(task, task_registers(task), &detail.registers);
	detail.stack_top = task_stack_top(task, UNTYPED, detail.registers.r[ABI_SP]);
	detail.own_tid = task_own_id(task);
	detail.kernel_depth = 0;
	detail.uretprobe_trampoline = detail.uretprobe_return = 0;
	if (bpf_core_field_exists(task->utask) && BPF_CORE_READ(task, utask, return_instances)) {
		detail.uretprobe_return =
			BPF_CORE_READ(task, utask, return_instances, orig_ret_vaddr);
		detail.uretprobe_trampoline =
			BPF_CORE_READ(task, mm, uprobes_state.xol_area, vaddr);
	}
	return 0;
}

SEC("iter/task")
int list_threads(struct bpf_iter__task *context)
{
	struct seq_file *out = context->meta->seq;
	struct task_struct *task = context->task;

	if (!task || task->flags & (PF_EXITING | PF_KTHREAD))
		return 0;

	__u32 pid = task_id(task->group_leader, TYPED);

	if (only_wanted && !(wanted[pid % ABI_WANTED_BITS / 8] & 1 << pid % 8))
		return 0;
	thread.pid = pid;
	read_motion(task, TYPED);
	thread.task = (__u64)task;
	thread.start_ns = task->start_time;
	thread.tid = task->pid == task->tgid ? pid : task_id(task, TYPED);
	thread.kernel_tid = task->pid;
	bpf_core_read(thread.comm, sizeof(thread.comm), &task->comm);

	__u32 *slot = &remembered[(__u32)task->pid % REMEMBERED];
	__u32 mark = mix(thread.start_ns, thread.switches);

	thread.has_detail = thread.status == ABI_UNINTERRUPTIBLE ||
			    (thread.cpu < 0 && (details == ABI_DETAILS_ALL ||
						(details == ABI_DETAILS_CHANGED && *slot != mark)));
	if (bpf_seq_write(out, &thread, sizeof(thread)) || !thread.has_detail)
		return 0;
	read_detail(task);
	/* A thread that was preempted in user space has only the scheduler's own frames. */
	if (thread.state || detail.registers.syscall >= 0) {
		long size = bpf_get_task_stack(task, detail.kernel, sizeof(detail.kernel), 0);

		detail.kernel_depth = size > 0 ? size / sizeof(__u64) : 0;
	}

	__u64 depth = detail.kernel_depth;

	barrier_var(depth);

	__u64 size = offsetof(struct abi_detail, kernel) +
		     smaller(depth, ABI_KERNEL_FRAMES) * sizeof(__u64);

	/* When the buffer is full the kernel drops all that was written for this task, and calls
	 * again. */
	if (!bpf_seq_write(out, &detail, size) && details != ABI_DETAILS_NONE)
		*slot = mark;
	return 0;
}

static __always_inline __u32 copy_stack(__u64 size)
{
	__u32 zero = 0;

	if (!avoid_vmalloc)
		return task_copy_stack(stack, stack_address, size, ABI_RUNNING_STACK_BYTES / PAGE);

	__u8 *bounce = bpf_map_lookup_elem(&bounces, &zero);

	if (!bounce)
		return 0;
	return copy_pieces(stack, stack_address, size, ABI_RUNNING_STACK_BYTES / BOUNCE_BYTES,
			   BOUNCE_BYTES, bounce);
}

/*
 * On x86-64 an interrupt runs on the thread's own kernel stack only if it came in user space, where
 * the thread holds no lock of the kernel's. On arm64 it never does.
 */
static __always_inline bool interrupted_user_space(struct task_struct *task, const void *local)
{
	static volatile __u64 passage;

	return as_number(local, &passage) - (__u64)BPF_CORE_READ(task, stack) <
	       machine.registers_offset;
}

static __always_inline void copy_running(struct task_struct *task)
{
	__u64 sp = detail.registers.r[ABI_SP];
	struct abi_process_key key;

	stack_address = sp - ABI_RED_ZONE;
	stack_size =
		copy_stack(detail.stack_top ? detail.stack_top - stack_address : UNKNOWN_STACK);
	interp.size = 0;
	if (avoid_vmalloc && !interrupted_user_space(task, &key))
		return;
	task_process_key(task, UNTYPED, &key);

	struct abi_plan *plan = bpf_map_lookup_elem(&plans, &key);
	struct interp_thread self = { detail.registers.thread_pointer, sp, detail.own_tid };

	if (plan)
		interp_capture(plan, &self, &interp);
}

/* Arguments: a task's address, its kernel id and start time, and an enum abi_look. */
SEC("raw_tp")
int look(struct bpf_raw_tracepoint_args *context)
{
	struct task_struct *task = (struct task_struct *)context->args[0];
	__u64 what = context->args[3];

	if (BPF_CORE_READ(task, pid) != context->args[1] ||
	    BPF_CORE_READ(task, start_time) != context->args[2] ||
	    BPF_CORE_READ(task, flags) & PF_EXITING)
		return ABI_GONE;
	if (what == ABI_LOOK_SWITCHES) {
		read_switches(task, UNTYPED);
		return ABI_SEEN;
	}
	read_motion(task, UNTYPED);
	if (what == ABI_LOOK_MOTION)
		return ABI_SEEN;
	read_detail(task);
	if (what == ABI_LOOK_REGISTERS)
		return ABI_SEEN;
	if (task != task_current())
		return ABI_ELSEWHERE;
	copy_running(task);
	return ABI_SEEN;
}

/* Run on our own thread, just after something has brought its run queue's clock up to date. */
SEC("raw_tp")
int compare_clocks(void *context)
{
	struct task_struct *task = task_current();
	__u64 now = 0;

	if (bpf_core_field_exists(task->se.cfs_rq))
		now = BPF_CORE_READ(task, se.cfs_rq, rq, clock);
	else if (bpf_core_field_exists(task->sched_info.last_arrival))
		now = BPF_CORE_READ(task, sched_info.last_arrival);
	clock_offset = bpf_ktime_get_ns() - now;
	return 0;
}
