/*
 * Looks at threads without stopping them. A thread that is off the CPU has its registers saved in
 * the kernel, and user space reads its stack; one that is on a CPU is copied there, in an
 * interrupt.
 */
#include "task.bpf.h"

#include "interp.bpf.h"

#define REMEMBERED 32768
#define UNKNOWN_STACK (16 * 1024)

/* With a kernel that cannot list one process's threads alone, or with many processes. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, ABI_MOST_WANTED);
	__type(key, __u32);
	__type(value, __u32);
} wanted SEC(".maps");

bool only_wanted;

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

static __always_inline __u32 state_of(struct task_struct *task, const enum pointer kind)
{
	struct task_struct___older *older = (void *)task;

	if (bpf_core_field_exists(task->__state))
		return FIELD(kind, task, __state);
	return FIELD(kind, older, state);
}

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

/* In this order, a thread that has been on a CPU since the last call shows in one or the other. */
static __always_inline void read_motion(struct task_struct *task, const enum pointer kind)
{
	thread.state = state_of(task, kind);
	thread.cpu = cpu_of(task);
	thread.switches = FIELD(kind, task, nvcsw) + FIELD(kind, task, nivcsw);
}

static __noinline int read_detail(struct task_struct *task)
{
	task_copy_registers(task, task_registers(task), &detail.registers);
	detail.stack_top = task_stack_top(task, detail.registers.r[ABI_SP]);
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

	if (!task || task->flags & PF_EXITING)
		return 0;
	thread.pid = task_id(task->group_leader, TYPED);
	if (only_wanted && !bpf_map_lookup_elem(&wanted, &thread.pid))
		return 0;
	read_motion(task, TYPED);
	thread.task = (__u64)task;
	thread.start_ns = task->start_time;
	thread.cpu_ns = task->se.sum_exec_runtime;
	thread.tid = task_id(task, TYPED);
	thread.kernel_tid = task->pid;
	bpf_core_read(thread.comm, sizeof(thread.comm), &task->comm);

	__u32 *slot = &remembered[(__u32)task->pid % REMEMBERED];
	__u32 mark = mix(thread.start_ns, thread.switches);

	thread.has_detail = thread.cpu < 0 && *slot != mark;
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
	if (!bpf_seq_write(out, &detail, size))
		*slot = mark;
	return 0;
}

static __always_inline void copy_running(struct task_struct *task)
{
	__u64 sp = detail.registers.r[ABI_SP];
	struct abi_process_key key;

	stack_address = sp - ABI_RED_ZONE;
	stack_size =
		task_copy_stack(stack, stack_address,
				detail.stack_top ? detail.stack_top - stack_address : UNKNOWN_STACK,
				ABI_RUNNING_STACK_BYTES / PAGE);
	interp.size = 0;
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
	read_motion(task, UNTYPED);
	if (what == ABI_LOOK_SWITCHES)
		return ABI_SEEN;
	read_detail(task);
	if (what == ABI_LOOK_REGISTERS)
		return ABI_SEEN;
	if (task != task_current())
		return ABI_ELSEWHERE;
	copy_running(task);
	return ABI_SEEN;
}
