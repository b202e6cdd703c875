/*
 * Counts thread creations in two layers. The scheduler's tracepoints see every thread of every
 * program. Probes in pthread_create add the start function, the latency and the failures.
 */
#include "births.bpf.h"
#include "facts.bpf.h"
#include "mappings.bpf.h"
#include "reuse.bpf.h"
#include "route.bpf.h"
#include "scope.bpf.h"
#include "uprobes.bpf.h"
#include "wrapper.bpf.h"

#include <bpf/bpf_tracing.h>

/* A library that is probed twice, through two mounts, calls each program twice in a row. */
#define SAME_CALL_NS 200000

/* False if no probe will ever be planted: then the verifier skips all that serves them. */
const volatile bool probing;

/* False where a return probe is unsafe: then a creation ends when its thread appears. */
const volatile bool probing_returns;

/* False while only a profile is taken: then processes are followed, and threads cost nothing. */
const volatile bool counting;

/* The programs are attached one by one, and a thread counted meanwhile might never be seen to end.
 */
bool all_attached;

bool probes_planted;
bool want_events, want_forks;
__u32 events_lost;
__u64 forked;	  /* by all processes in scope */
__u64 lives_lost; /* records of forks, execs and exits that found the ring full */

/* What the scheduler has counted for a thread. */
struct clocks {
	__u64 run_delay, on_cpu, updated, migrations, sleeps, major_faults;
};

/* A thread that is inside pthread_create. */
struct call {
	struct creation creation;
	struct clocks clocks;
	/*
	 * A new stack shows in these and not always in the number of mappings: from glibc 2.42 on
	 * Linux 6.13 a guard is no mapping of its own, so stacks that touch are merged.
	 */
	__u64 mapped_pages;
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1024);
	__type(key, __u32);
	__type(value, struct call);
} calls SEC(".maps");

/* Filled in where it lies in the map: all frames of a BPF program share 512 bytes of stack. */
static struct call blank_call;

/*
 * A few threads keep their entry between calls, with a start time of 0, which spares a flood
 * the locks of adding and deleting it. They are known by the low bits of their ids.
 */
#define REGULARS 64
static __u32 regulars[REGULARS];

static __always_inline struct call *find_call(const __u32 *tid)
{
	struct call *call = probing && probes_planted ? bpf_map_lookup_elem(&calls, tid) : NULL;

	return call && call->creation.start_ns ? call : NULL;
}

static __always_inline struct call *open_call(const __u32 *tid)
{
	struct call *call = bpf_map_lookup_elem(&calls, tid);

	if (call)
		return call;
	bpf_map_update_elem(&calls, tid, &blank_call, BPF_NOEXIST);
	return bpf_map_lookup_elem(&calls, tid);
}

static __always_inline void close_call(struct call *call, const __u32 *tid)
{
	__u32 *regular = &regulars[*tid % REGULARS];

	call->creation.start_ns = 0;
	if (*regular && *regular != *tid)
		bpf_map_delete_elem(&calls, tid);
	else
		*regular = *tid;
}

static __always_inline void forget_calls(const __u32 *tid)
{
	if (regulars[*tid % REGULARS] == *tid)
		regulars[*tid % REGULARS] = 0;
	bpf_map_delete_elem(&calls, tid);
}

#define count(activity, route, field, amount)                                                      \
	do {                                                                                       \
		__sync_fetch_and_add(&(activity)->tally.field, amount);                            \
		if (route)                                                                         \
			__sync_fetch_and_add(&(route)->tally.field, amount);                       \
	} while (0)

static __always_inline void histogram_add(struct abi_histogram *histogram, __u64 ns)
{
	__u64 bucket = abi_bucket(ns);

	barrier_var(bucket);
	if (bucket < ABI_BUCKETS)
		__sync_fetch_and_add(&histogram->buckets[bucket], 1);
	__sync_fetch_and_add(&histogram->sum_ns, ns);
	if (ns > histogram->max_ns)
		histogram->max_ns = ns;
}

static __always_inline __u64 mapped_pages(void)
{
	struct task_struct *task = task_here();
	struct mm_struct *mm = FIELD(HERE, task, mm);

	return FIELD(HERE, mm, total_vm);
}

static __always_inline void read_clocks(struct clocks *clocks)
{
	struct task_struct *task = task_here();

	clocks->run_delay = bpf_core_field_exists(task->sched_info.run_delay)
				    ? FIELD(HERE, task, sched_info.run_delay)
				    : 0;
	clocks->on_cpu = FIELD(HERE, task, se.sum_exec_runtime);
	clocks->updated = FIELD(HERE, task, se.exec_start);
	clocks->migrations = FIELD(HERE, task, se.nr_migrations);
	clocks->sleeps = FIELD(HERE, task, nvcsw);
	clocks->major_faults = FIELD(HERE, task, maj_flt);
}

/*
 * Time in the run queue is CPU; time asleep is a lock, unless a page had to be read in; and time
 * on a CPU is memory, since mapping and clearing pages is the only long work in a creation.
 */
static __noinline int explain_slow(const struct clocks *before, __u64 latency,
				   struct abi_tally *tally)
{
	struct clocks after;
	__u64 asleep = 0;

	read_clocks(&after);

	__u64 queued = smaller(after.run_delay - before->run_delay, latency);
	__u64 ran = after.on_cpu - before->on_cpu;

	if (after.sleeps != before->sleeps && after.major_faults == before->major_faults) {
		/* `ran` may include up to a tick from before the call; so does `updated`, on one
		 * CPU. */
		__u64 span = after.migrations == before->migrations
				     ? after.updated - before->updated
				     : latency;

		if (span > ran + queued)
			asleep = smaller(span - ran - queued, latency - queued);
	}
	tally->slow = 1;
	tally->slow_cpu_ns = queued;
	tally->slow_lock_ns = asleep;
	tally->slow_memory_ns = latency - queued - asleep;
	return 0;
}

static __always_inline void send_event(const struct creation *creation, __s64 latency, __u32 error,
				       __u64 now)
{
	struct abi_event *event = bpf_ringbuf_reserve(&events, sizeof(*event), 0);
	struct task_struct *task = task_current();
	struct task_struct *leader = BPF_CORE_READ(task, group_leader);

	if (!event) {
		__sync_fetch_and_add(&events_lost, 1);
		return;
	}
	event->process = creation->process;
	event->time_ns = now;
	event->route = creation->route;
	event->ticket = creation->ticket;
	event->start_address = creation->start_address;
	event->latency_ns = latency;
	event->creator = task_id(task, UNTYPED);
	event->tid = creation->child.tid;
	event->error = error;
	event->lost = events_lost;
	bpf_core_read(event->comm, sizeof(event->comm), &leader->comm);
	bpf_ringbuf_submit(event, ring_flags(&events, now, false));
}

/* Tells user space how a creation ended. `tally` is NULL for one that was not timed. */
static __noinline int conclude(const struct creation *creation, const struct abi_tally *tally,
			       __s64 latency, __u32 error)
{
	__u64 now = creation->start_ns + (latency < 0 ? 0 : latency);
	struct abi_outcome_record *record = NULL;

	if (creation->ticket)
		record = bpf_ringbuf_reserve(&records, sizeof(*record), 0);
	if (record) {
		ring_head(&record->head, ABI_OUTCOME, &creation->process, creation->ticket,
			  creation->child.tid);
		bpf_probe_read_kernel(&record->tally, sizeof(record->tally), tally);
		record->latency_ns = latency;
		record->thread_pointer = creation->child.thread_pointer;
		record->stack_size = creation->child.stack_size;
		record->own_tid = creation->child.own_tid;
		record->error = error;
		bpf_ringbuf_submit(record, ring_flags(&records, now, false));
	} else if (creation->ticket) {
		/* A stack is of no use without its outcome. */
		struct abi_route *route = bpf_map_lookup_elem(&routes, &creation->route);

		if (route) {
			route->skipped++;
			route_lose_stack(route);
		}
	}
	if (want_events)
		send_event(creation, latency, error, now);
	return 0;
}

/*
 * musl's pthread_attr_t starts with the stack size. glibc's starts with a priority and a policy,
 * which cannot be taken for one, and has the size in its fifth word.
 */
static __always_inline __u64 stack_size_in(const void *attributes)
{
	__u64 words[5];

	if (!attributes || bpf_probe_read_user(words, sizeof(words), attributes))
		return 0;
	return words[0] >= 2048 && !(words[0] >> 32) ? words[0] : words[4];
}

SEC("uprobe")
int on_enter(struct user_registers *registers)
{
	/* First, so that the latency is what the caller waited, our own work included. */
	__u64 now = bpf_ktime_get_ns();
	struct task_struct *task = task_here();
	__u32 tid = bpf_get_current_pid_tgid();
	struct abi_process_key key;
	struct abi_activity *activity = probes_planted ? scope_activity(task, HERE, &key, 0) : NULL;
	struct call *call = activity ? open_call(&tid) : NULL;

	if (!call)
		return 0;

	struct creation *creation = &call->creation;

	if (!creation->child.tid && now - creation->start_ns < SAME_CALL_NS)
		return 0;
	*creation = (struct creation){
		.process = key,
		.registers = registers,
		.sp = registers->sp,
		.start_address = wrapper_start_address(registers, tid),
		.start_ns = now,
	};
#ifdef __TARGET_ARCH_x86
	bpf_probe_read_user(&creation->pc, sizeof(__u64), (void *)registers->sp);
#else
	creation->pc = registers->x[ABI_LR];
#endif
	creation->stack_size = stack_size_in((void *)SECOND_ARGUMENT(registers));
	call->mapped_pages = mapped_pages();
	read_clocks(&call->clocks);
	route_creation(creation, activity, task, HERE);
	return 0;
}

static __always_inline void count_failure(struct abi_activity *activity, struct abi_route *route,
					  const struct call *call, __u32 error)
{
	facts_fill(task_current(), &call->creation.process, &activity->failure_facts);
	activity->failure_ns = call->creation.start_ns;
	activity->failure_route = call->creation.route;
	activity->failure_error = error;
	count(activity, route, failed, 1);
	if (route && !call->creation.ticket && route->tally.failed < SAMPLE_ALL)
		route->sample_ns = 0;
}

SEC("uretprobe")
int on_return(struct user_registers *registers)
{
	__u32 tid = bpf_get_current_pid_tgid(), error = RETURN_VALUE(registers);
	struct call *call = bpf_map_lookup_elem(&calls, &tid);

	if (!call || !call->creation.start_ns)
		return 0;

	__u64 latency = bpf_ktime_get_ns() - call->creation.start_ns;
	struct abi_activity *activity = bpf_map_lookup_elem(&activities, &call->creation.process);
	struct abi_route *route = bpf_map_lookup_elem(&routes, &call->creation.route);
	struct abi_tally tally = { .timed = !error };

	if (!activity)
		goto done;
	if (error) {
		count_failure(activity, route, call, error);
	} else {
		histogram_add(&activity->latency, latency);
		count(activity, route, timed, 1);
		if (mapped_pages() > call->mapped_pages) {
			tally.new_stacks = 1;
			count(activity, route, new_stacks, 1);
		}
		if (latency > ABI_SLOW_NS) {
			explain_slow(&call->clocks, latency, &tally);
			count(activity, route, slow, 1);
			count(activity, route, slow_cpu_ns, tally.slow_cpu_ns);
			count(activity, route, slow_memory_ns, tally.slow_memory_ns);
			count(activity, route, slow_lock_ns, tally.slow_lock_ns);
		}
	}
	conclude(&call->creation, &tally, latency, error);
done:
	close_call(call, &tid);
	return 0;
}

static __noinline int send_life(enum abi_record_kind kind, struct task_struct *task,
				const struct abi_process_key *key, bool urgent)
{
	struct abi_life_record *record = bpf_ringbuf_reserve(&records, sizeof(*record), 0);

	if (!record) {
		__sync_fetch_and_add(&lives_lost, 1);
		return 0;
	}
	ring_head(&record->head, kind, key, 0, 0);
	record->forked = facts_forked(key);
	record->execs = BPF_CORE_READ(task, self_exec_id);
	facts_image(task, UNTYPED, &record->image);
	BPF_CORE_READ_STR_INTO(&record->comm, task, comm);
	bpf_ringbuf_submit(record, urgent ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
	return 0;
}

static __always_inline void count_fork(const struct abi_process_key *parent)
{
	__u64 none = 0, *count = bpf_map_lookup_elem(&forks, parent);

	__sync_fetch_and_add(&forked, 1);
	if (!count) {
		bpf_map_update_elem(&forks, parent, &none, BPF_NOEXIST);
		count = bpf_map_lookup_elem(&forks, parent);
	}
	if (count)
		__sync_fetch_and_add(count, 1);
	else
		__sync_fetch_and_add(&lost, 1);
}

static __noinline int process_started(struct task_struct *child)
{
	struct task_struct *task = task_current();
	struct abi_process_key parent, key;

	if (!task_process_key(child, TYPED, &key))
		return 0;
	if (task_process_key(task, UNTYPED, &parent) &&
	    !(BPF_CORE_READ(task, flags) & PF_KTHREAD) && scope_holds(task, &parent)) {
		count_fork(&parent);
		if (scope.limited && scope.children)
			scope_adopt(&key);
	}
	if (!scope_selects(child, &key))
		return 0;

	struct abi_plan *plan = bpf_map_lookup_elem(&plans, &parent);

	if (plan)
		bpf_map_update_elem(&plans, &key, plan, BPF_ANY);
	if (want_forks)
		send_life(ABI_FORK, child, &key, false);
	return 0;
}

static __always_inline void describe_child(struct task_struct *task, struct creation *creation)
{
	const struct user_registers *registers = task_registers(task_current());
	typeof(+registers->syscall) syscall;
	__u64 *arguments;

	creation->child.own_tid = task_own_id(task);
	creation->child.thread_pointer = task_thread_pointer(task, UNTYPED);
	read_kernel(syscall, &registers->syscall);
	read_kernel(arguments, &FIRST_ARGUMENT(registers));
	if (syscall == NR_CLONE3) /* struct clone_args has the stack's size in its seventh word */
		bpf_probe_read_user(&creation->child.stack_size, sizeof(__u64), arguments + 6);
}

/* It is global so that the verifier goes through it only once. */
__noinline int note_facts(__u64 start_ns, __u32 pid)
{
	struct abi_process_key key = { .start_ns = start_ns, .pid = pid };
	struct abi_activity *activity = bpf_map_lookup_elem(&activities, &key);

	return activity ? facts_fill(task_current(), &key, &activity->facts) : 0;
}

static __noinline int note_birth(struct creation *creation, struct task_struct *child,
				 struct abi_activity *activity)
{
	struct abi_route *route = bpf_map_lookup_elem(&routes, &creation->route);
	__u32 kernel_tid = child->pid;
	__u64 ids = bpf_get_current_pid_tgid();
	__u32 creator =
		ids >> 32 == (__u32)ids ? creation->process.pid : task_id(task_here(), HERE);
	struct abi_birth birth = { creation->route, creation->ticket, creator, kernel_tid };

	count(activity, route, spawned, 1);
	reuse_note_birth(child, &creation->process);
	births_add(&birth);
	creation->child.tid = want_events || birth.ticket ? task_id(child, TYPED) : kernel_tid;
	if (birth.ticket) {
		describe_child(child, creation);
		note_facts(creation->process.start_ns, creation->process.pid);
	}
	return 0;
}

static __always_inline int thread_started(struct task_struct *child)
{
	__u32 tid = bpf_get_current_pid_tgid();
	struct creation unprobed = {};
	struct abi_activity *activity = scope_activity(child, TYPED, &unprobed.process, 1);

	if (!activity)
		return 0;

	struct call *call = find_call(&tid);

	/* One that has a child was left behind when the probes were removed in mid-call. */
	if (call && !call->creation.child.tid) {
		note_birth(&call->creation, child, activity);
		if (!probing_returns) {
			conclude(&call->creation, NULL, -1, 0);
			close_call(call, &tid);
		}
		return 0;
	}
	unprobed.start_ns = child->start_time;
	unprobed.registers = task_registers_here();
	task_read_place(unprobed.registers, &unprobed.sp, &unprobed.pc);
	route_creation(&unprobed, activity, child, TYPED);
	note_birth(&unprobed, child, activity);
	conclude(&unprobed, NULL, -1, 0);
	return 0;
}

static __always_inline int task_started(struct task_struct *child, __u64 flags)
{
	if (!(flags & CLONE_THREAD))
		return process_started(child);
	return counting && all_attached ? thread_started(child) : 0;
}

/* For a kernel that cannot look up mappings, and refuses even dead code that would. */
SEC("tp_btf/task_newtask")
int BPF_PROG(on_new_task, struct task_struct *child, __u64 flags)
{
	return task_started(child, flags);
}

/* It is global so that the verifier goes through it only once. */
__noinline int describe_first_of_route(__u32 tid)
{
	struct call *call = find_call(&tid);
	__u64 began = bpf_ktime_get_ns();

	mappings_wanted_by[tid % WANTED_SLOTS] = 0;
	mappings_send(call ? call->creation.start_address : 0);
	if (call)
		call->creation.start_ns += bpf_ktime_get_ns() - began;
	return 0;
}

SEC("tp_btf/task_newtask")
int BPF_PROG(on_new_task_with_mappings, struct task_struct *child, __u64 flags)
{
	task_started(child, flags);

	__u32 tid = bpf_get_current_pid_tgid();

	return mappings_wanted_by[tid % WANTED_SLOTS] == tid ? describe_first_of_route(tid) : 0;
}

static __always_inline void send_thread(enum abi_record_kind kind,
					const struct abi_process_key *key, __u64 ticket,
					__u64 lifetime, const char *comm)
{
	struct abi_thread_record *record = bpf_ringbuf_reserve(&records, sizeof(*record), 0);

	if (!record)
		return;
	ring_head(&record->head, kind, key, ticket, 0);
	record->lifetime_ns = lifetime;
	bpf_probe_read_kernel_str(record->comm, sizeof(record->comm), comm);
	bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
}

static __noinline int thread_ended(struct task_struct *task, __u32 tid, __u64 lifetime)
{
	struct abi_process_key key;
	struct abi_birth *birth = births_find(tid);
	struct abi_route *route = birth ? bpf_map_lookup_elem(&routes, &birth->route) : NULL;
	struct abi_activity *activity;

	/* The route knows the process, which saves working out its id. */
	if (route) {
		key = route->process;
		activity = bpf_map_lookup_elem(&activities, &key);
	} else {
		activity = scope_activity(task, TYPED, &key, 1);
	}
	if (!activity)
		return 0;
	count(activity, route, exited, 1);
	/* A pool that ends with a brief program is not churn. */
	if (lifetime < ABI_SHORT_LIFE_NS && !(task->signal->flags & SIGNAL_GROUP_EXIT))
		count(activity, route, short_lived, 1);
	if (lifetime + 1) /* all ones where it is not known */
		histogram_add(&activity->lifetime, lifetime);
	if (!birth)
		return 0;
	reuse_note_exit(task, &key, birth->route);
	if (birth->ticket)
		send_thread(ABI_THREAD_EXIT, &key, birth->ticket, lifetime,
			    __builtin_preserve_access_index(&task->comm[0]));
	births_remove(tid);
	return 0;
}

static __noinline int process_ended(struct task_struct *task)
{
	struct abi_process_key key;

	if (!task_process_key(task, TYPED, &key))
		return 0;
	if (!scope_holds(task, &key))
		goto done;

	struct abi_activity *activity = bpf_map_lookup_elem(&activities, &key);

	if (activity)
		activity->ended_ns = bpf_ktime_get_ns();
	bpf_map_delete_elem(&plans, &key);
	/* Other threads may yet pass here; then user space removes it. */
	if (scope.limited && task->signal->nr_threads == 1)
		bpf_map_delete_elem(&members, &key);
	send_life(ABI_EXIT, task, &key, scope.limited && !scope.by_comm && !scope.by_cgroup);
done:
	bpf_map_delete_elem(&forks, &key);
	return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(on_exit_task, struct task_struct *task)
{
	__u32 tid = task->pid;
	struct call *call = find_call(&tid);
	struct abi_process_key key;

	/* Killed inside pthread_create, as when the new thread ends the process at once. */
	if (call && call->creation.child.tid)
		conclude(&call->creation, NULL, -1, 0);
	if (call || (probing && regulars[tid % REGULARS] == tid))
		forget_calls(&tid);
	if (counting && all_attached && tid != task->tgid)
		thread_ended(task, tid, bpf_ktime_get_ns() - task->start_time);
	if (!task->signal->live.counter)
		process_ended(task);
	else if (tid == task->tgid && task_process_key(task, TYPED, &key) &&
		 scope_holds(task, &key))
		send_life(ABI_LEADER_EXIT, task, &key, true);
	return 0;
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(on_exec, struct task_struct *task, int old_tid)
{
	struct abi_process_key key;

	/* It has become the main thread, and has lost its own start time in doing so. */
	if (counting && old_tid != task->pid)
		thread_ended(task, old_tid, -1);
	if (!task_process_key(task, TYPED, &key))
		return 0;
	bpf_map_delete_elem(&plans, &key);
	if (scope_holds(task, &key))
		send_life(ABI_EXEC, task, &key, true);
	return 0;
}

SEC("tp_btf/task_rename")
int BPF_PROG(on_rename, struct task_struct *task, const char *comm)
{
	__u32 tid = task->pid;
	struct abi_birth *birth = births_find(tid);
	struct abi_process_key key;

	if (birth && birth->ticket && task_process_key(task, TYPED, &key))
		send_thread(ABI_RENAME, &key, birth->ticket, 0, comm);
	return 0;
}

/* Adopts a process that was named by PID, or that was born before we were watching its parent. */
static __always_inline bool listing_selects(struct task_struct *task,
					    const struct abi_process_key *key)
{
	struct task_struct *parent = task->real_parent;
	struct abi_process_key other = { .pid = key->pid };
	bool zombie = task->exit_state && task->signal->nr_threads == 1;

	if (scope_holds(task, key))
		return true;
	if (!bpf_map_lookup_elem(&members, &other) &&
	    !((scope.children || zombie) && task_process_key(parent, TYPED, &other) &&
	      scope_holds(parent, &other)))
		return false;
	if (!zombie)
		scope_adopt(key);
	return true;
}

/* Lists the processes in scope, at a small part of the cost of reading /proc. */
SEC("iter/task")
int list_processes(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct abi_facts facts = {};

	if (!task || task->pid != task->tgid || task->flags & PF_KTHREAD ||
	    !task_process_key(task, TYPED, &facts.key) || !listing_selects(task, &facts.key))
		return 0;
	if (task->exit_state && task->signal->nr_threads > 1) {
		task = kernel_container(BPF_CORE_READ(task, thread_node.next), struct task_struct,
					thread_node);
		facts_fill(task, &facts.key, &facts);
	} else {
		facts_read(task, TYPED, &facts.key, &facts);
	}
	/* Most processes have one thread, and this spares a system call for each. */
	if (facts.tasks == 1)
		facts.cpu_ns = BPF_CORE_READ(task, se.sum_exec_runtime) +
			       BPF_CORE_READ(task, signal, sum_sched_runtime);
	/* Only here: a thread that creates another is not made to visit every CPU. */
	if (facts.mapped_pages >= 0)
		facts.rss_pages += rss_remainder((__u64)BPF_CORE_READ(task, mm));
	bpf_seq_write(context->meta->seq, &facts, sizeof(facts));
	return 0;
}

/*
 * Run once, on our own thread. Its saved registers lie at the top of its kernel stack, whose size
 * and padding depend on the configuration; they are known by the system call that it is in.
 */
SEC("raw_tp")
int calibrate(void *context)
{
	struct task_struct *task = task_current();
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	struct upid *upid = upid_at(pid, BPF_CORE_READ(pid, level));

	machine.pid_level = BPF_CORE_READ(pid, level);
	machine.pid_namespace = (__u64)BPF_CORE_READ(upid, ns);
#pragma nounroll
	for (int i = 0; i < 8; i++) {
		machine.registers_offset =
			(16384 << i / 2) - 16 * (i % 2) - bpf_core_type_size(struct pt_regs);

		const struct user_registers *registers = task_registers(task);
		typeof(+registers->syscall) syscall;
		__u64 command;

		read_kernel(syscall, &registers->syscall);
		read_kernel(command, &FIRST_ARGUMENT(registers));
		if (syscall == NR_BPF && command == BPF_PROG_TEST_RUN)
			return 1;
	}
	return 0;
}
