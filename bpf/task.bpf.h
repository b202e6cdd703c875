/*
 * Reading a task: its ids, registers and stack. Only helpers of Linux 5.10 are used.
 */
#pragma once

#include "kernel.h"

#include "abi.h"

#define PAGE 4096 /* the smallest; any larger page is a multiple */
#define LARGEST_STACK (1ULL << 30)

/* The kernel offers tracing helpers only under a licence that is compatible with the GPL. */
char LICENSE[] SEC("license") = "Dual BSD/GPL";

struct abi_machine machine;

/* Plans, by process. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1024);
	__type(key, struct abi_process_key);
	__type(value, struct abi_plan);
} plans SEC(".maps");

#define read_kernel(out, address) bpf_probe_read_kernel(&(out), sizeof(out), address)

/*
 * The verifier knows the type of a tracepoint's or an iterator's task, and lets it be read like
 * memory. Any other takes a helper call for each field, which costs ten times as much.
 */
enum pointer {
	UNTYPED,
	TYPED,
};

#define FIELD(kind, pointer, field)                                                                \
	((kind) == TYPED ? (pointer)->field : BPF_CORE_READ(pointer, field))

#define FIELD_OF_FIELD(kind, pointer, link, field)                                                 \
	((kind) == TYPED ? (pointer)->link->field : BPF_CORE_READ(pointer, link, field))

static __always_inline __u64 smaller(__u64 a, __u64 b)
{
	return a < b ? a : b;
}

static __always_inline __u64 mix(__u64 hash, __u64 value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15;
	return hash ^ (hash >> 32);
}

/* A pointer that has passed through a map is a plain number to the verifier. */
static __always_inline __u64 as_number(const void *pointer, volatile __u64 *passage)
{
	*passage = (__u64)pointer;

	__u64 number = *passage;

	*passage = 0;
	return number;
}

static __always_inline struct task_struct *task_current(void)
{
	return (struct task_struct *)bpf_get_current_task();
}

/* Set from Linux 5.11, which can give the current task with its type. */
const volatile bool knows_current_type;

/* The current task where speed matters, to be read as a pointer of the kind HERE. */
#define HERE (knows_current_type ? TYPED : UNTYPED)

static __always_inline struct task_struct *task_here(void)
{
	return knows_current_type ? bpf_get_current_task_btf() : task_current();
}

static __always_inline struct upid *upid_at(struct pid *pid, __u32 level)
{
	return (void *)__builtin_preserve_access_index(&pid->numbers[0]) +
	       (__u64)level * sizeof(struct upid);
}

/* Its id in our PID namespace; 0 if it is outside. */
static __always_inline __u32 task_id(struct task_struct *task, const enum pointer kind)
{
	struct pid *pid = FIELD(kind, task, thread_pid);
	__u32 level = machine.pid_level % 64;
	struct {
		int nr;
		__u64 ns;
	} upid;

	if (FIELD(kind, pid, level) < level)
		return 0;
	read_kernel(upid, upid_at(pid, level));
	return upid.ns == machine.pid_namespace ? upid.nr : 0;
}

/* Its id in its own PID namespace. */
static __always_inline __u32 task_own_id(struct task_struct *task)
{
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	struct upid *upid = upid_at(pid, BPF_CORE_READ(pid, level));

	return BPF_CORE_READ(upid, nr);
}

/* A thread that execs takes over the main thread's id and start time, so the key holds. */
static __always_inline bool task_process_key(struct task_struct *task, const enum pointer kind,
					     struct abi_process_key *key)
{
	struct task_struct *leader = FIELD(kind, task, group_leader);

	key->start_ns = FIELD(kind, leader, start_time);
	key->pid = task_id(leader, kind);
	key->padding = 0;
	return key->pid;
}

static __always_inline __u32 task_state(struct task_struct *task, const enum pointer kind)
{
	struct task_struct___older *older = (void *)task;

	if (bpf_core_field_exists(task->__state))
		return FIELD(kind, task, __state);
	return FIELD(kind, older, state);
}

static __always_inline __u64 task_thread_pointer(struct task_struct *task, const enum pointer kind)
{
#ifdef __TARGET_ARCH_x86
	return FIELD(kind, task, thread.fsbase);
#else
	return FIELD(kind, task, thread.uw.tp_value);
#endif
}

/* In place of bpf_task_pt_regs(), which came in 5.15 and wants a pointer that the verifier trusts.
 */
static __always_inline struct user_registers *task_registers(struct task_struct *task)
{
	return BPF_CORE_READ(task, stack) + machine.registers_offset;
}

static __always_inline struct user_registers *task_registers_here(void)
{
	struct task_struct *task = task_here();

	return FIELD(HERE, task, stack) + machine.registers_offset;
}

/* The two lie close together, so one helper call fetches both. */
static __always_inline void task_read_place(const struct user_registers *registers, __u64 *sp,
					    __u64 *pc)
{
#ifdef __TARGET_ARCH_x86
	struct {
		__u64 pc, code_segment, flags, sp;
	} place;

	read_kernel(place, &registers->pc);
#else
	struct {
		__u64 sp, pc;
	} place;

	read_kernel(place, &registers->sp);
#endif
	*sp = place.sp;
	*pc = place.pc;
}

static __always_inline void task_copy_registers(struct task_struct *task,
						const struct user_registers *from,
						struct abi_registers *out)
{
#ifdef __TARGET_ARCH_x86
	/* One by one: a copy of them all would take a third of the stack that BPF allows. */
	read_kernel(out->r[0], &from->ax);
	read_kernel(out->r[1], &from->dx);
	read_kernel(out->r[2], &from->cx);
	read_kernel(out->r[3], &from->bx);
	read_kernel(out->r[4], &from->si);
	read_kernel(out->r[5], &from->di);
	read_kernel(out->r[6], &from->bp);
	read_kernel(out->r[7], &from->sp);
	read_kernel(out->r[8], &from->r8);
	read_kernel(out->r[9], &from->r9);
	read_kernel(out->r[10], &from->r10);
	read_kernel(out->r[11], &from->r11);
	read_kernel(out->r[12], &from->r12);
	read_kernel(out->r[13], &from->r13);
	read_kernel(out->r[14], &from->r14);
	read_kernel(out->r[15], &from->r15);
	read_kernel(out->pc, &from->pc);
	read_kernel(out->syscall, &from->syscall);
	out->arguments[0] = out->r[5];
	out->arguments[1] = out->r[4];
	out->arguments[2] = out->r[1];
	out->arguments[3] = out->r[10];
	out->arguments[4] = out->r[8];
	out->arguments[5] = out->r[9];
#else
	__s32 syscall;

	read_kernel(out->r, from);
	read_kernel(out->arguments, from);
	read_kernel(out->arguments[0], &from->original_x0);
	read_kernel(out->pc, &from->pc);
	read_kernel(syscall, &from->syscall);
	out->syscall = syscall;
#endif
	out->thread_pointer = task_thread_pointer(task, UNTYPED);
}

/*
 * Where the stack that holds `sp` ends, or 0. glibc and musl keep a thread's control block at the
 * top of its stack. For goroutines and other stacks on the heap this is wrong or 0.
 */
static __always_inline __u64 task_stack_top(struct task_struct *task, const enum pointer kind,
					    __u64 sp)
{
	__u64 top = task_thread_pointer(task, kind);

	if (top - sp < LARGEST_STACK)
		return top;

	struct mm_struct *mm = FIELD(kind, task, mm);

	top = FIELD(kind, mm, start_stack) + 64;
	return top - sp < LARGEST_STACK ? top : 0;
}

/* Reads a piece of user memory, through `bounce` unless that is NULL. Negative on failure. */
static __always_inline long read_piece(__u8 *out, __u64 size, __u64 address, __u8 *bounce)
{
	if (!bounce)
		return bpf_probe_read_user(out, size, (void *)address);

	long result = bpf_probe_read_user(bounce, size, (void *)address);

	bpf_probe_read_kernel(out, size, bounce);
	return result;
}

/*
 * Copies the current thread's stack into `out`, which has room for `pieces` + 1 pieces. A page that
 * was never touched fails a whole read, so no piece spans two, and one that fails reads as zeros.
 * Returns the size up to the end of the last piece that could be read.
 */
static __always_inline __u32 copy_pieces(__u8 *out, __u64 address, __u64 size, const int pieces,
					 const __u64 piece, __u8 *bounce)
{
	__u64 first = smaller(piece - (address & (piece - 1)), size);
	__u64 good;

	barrier_var(first);
	first = ((first - 1) & (piece - 1)) + 1;
	good = read_piece(out, first, address, bounce) ? 0 : first;
#pragma nounroll
	for (int i = 0; i < pieces; i++) {
		__u64 done = first + (__u64)i * piece;
		__u64 left = size - done;

		barrier_var(left);
		if ((__s64)left <= 0)
			break;

		/* Branches here would double the verifier's work at each turn. */
		__u64 whole = (__s64)(piece - left) >> 63;

		barrier_var(whole);

		__u64 length = (((left & ~whole) - 1) & (piece - 1)) + 1;
		__u64 failed = read_piece(out + done, length, address + done, bounce) >> 63;

		barrier_var(failed);
		good = (good & failed) | ((done + length) & ~failed);
	}
	return good;
}

static __always_inline __u32 task_copy_stack(__u8 *out, __u64 address, __u64 size, const int pages)
{
	return copy_pieces(out, address, size, pages, PAGE, NULL);
}
