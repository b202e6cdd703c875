/*
 * The sampler without BPF. /proc lists threads, and gives a sleeper's address and stack pointer.
 * A runnable thread is caught by perf as soon as it is on a CPU.
 */
#include <errno.h>
#include <unistd.h>

#include "probe/perf_trap.h"
#include "probe/probe.h"
#include "probe/proc_thread.h"
#include "probe/sampler.h"
#include "probe/still.h"
#include "proc/tasks.h"
#include "util/clock.h"
#include "util/hash.h"

/* How long a tick, and a look, wait in all for runnable threads to get a CPU. */
#define TICK_PATIENCE_NS (60 * NS_PER_MS)
#define LOOK_PATIENCE_NS (30 * NS_PER_MS)
/* A thread may go to sleep before its trap has sprung, so it is looked at this often. */
#define GLANCE_NS NS_PER_MS
#define FORGET_AFTER_NS (10 * NS_PER_S)

enum {
	TRIES = 4,
	MOST_TRAPS = 64, /* each locks 68 KB of memory */
};

struct seen_thread {
	struct abi_thread listed;
	pid_t own_tid;
	uint64_t listing; /* the last that met it */
	bool trapped;
	struct perf_trap trap;
};

struct seen_process {
	struct hash threads; /* by id */
	uint64_t cpu_ns, listed_ns;
	bool asleep; /* all its threads, at the last listing */
};

struct proc_sampler {
	struct sampler sampler;
	struct hash processes; /* by PID */
	uint64_t listings;
	int64_t patience_ns; /* what is left of it */
	int ready_fd;

	/* The sample that is lent out. */
	const struct abi_thread *thread;
	struct still_stack stack;
	struct perf_catch caught;
};

typedef VEC(struct seen_thread *) seen_vec;

static void remove_trap(struct seen_thread *seen)
{
	if (seen->trapped)
		perf_trap_remove(&seen->trap);
	seen->trapped = false;
}

static void free_process(void *item)
{
	hash_free(&((struct seen_process *)item)->threads, free);
	free(item);
}

static void close_sampler(struct sampler *sampler)
{
	struct proc_sampler *proc = (struct proc_sampler *)sampler;

	hash_free(&proc->processes, free_process);
	if (proc->ready_fd >= 0)
		close(proc->ready_fd);
	free(proc);
}

static struct seen_thread *find_seen(const struct proc_sampler *proc,
				     const struct abi_thread *thread)
{
	const struct seen_process *process = hash_get(&proc->processes, thread->pid);

	return process ? hash_get(&process->threads, thread->tid) : NULL;
}

static void meet_thread(struct proc_sampler *proc, struct seen_process *process, pid_t pid,
			pid_t tid)
{
	struct seen_thread *seen = hash_get(&process->threads, tid);

	if (!seen) {
		seen = xcalloc(1, sizeof(*seen));
		seen->listed = (struct abi_thread){ .pid = pid, .tid = tid, .kernel_tid = tid };
		hash_put(&process->threads, tid, seen);
	}

	uint64_t switches = seen->listed.switches;

	if (!proc_thread_update(&seen->listed, seen->own_tid ? NULL : &seen->own_tid))
		return;
	/* Counts that have fallen are those of a new thread with the same id. */
	if (!seen->listing || seen->listed.switches < switches)
		seen->listed.start_ns = proc_thread_start(pid, tid);
	seen->listing = proc->listings;
	process->asleep &= seen->listed.state != 0;
}

static bool drop_if_gone(void *item, void *listing)
{
	if (((struct seen_thread *)item)->listing == *(uint64_t *)listing)
		return false;
	free(item);
	return true;
}

/* A look does not read each thread of a process that slept, and has used no CPU time since. */
static struct seen_process *meet_process(struct proc_sampler *proc, pid_t pid, bool is_look)
{
	struct seen_process *process = hash_get(&proc->processes, pid);
	uint64_t cpu_ns = probe_read_cpu_time(NULL, pid);
	pid_vec tids = { 0 };

	if (!process) {
		process = xcalloc(1, sizeof(*process));
		hash_put(&proc->processes, pid, process);
	}
	process->listed_ns = clock_now();
	if (is_look && process->asleep && cpu_ns && cpu_ns == process->cpu_ns)
		return process;
	process->cpu_ns = cpu_ns;
	process->asleep = true;
	tasks_list_threads(pid, &tids);
	vec_each(tid, &tids)
		meet_thread(proc, process, pid, *tid);
	hash_remove_if(&process->threads, drop_if_gone, &proc->listings);
	vec_free(&tids);
	return process;
}

static bool drop_if_unasked(void *item, void *now_ns)
{
	if (*(uint64_t *)now_ns - ((struct seen_process *)item)->listed_ns < FORGET_AFTER_NS)
		return false;
	free_process(item);
	return true;
}

/* Traps are set for many threads together, so that their waits for a CPU overlap. */
static void visit_runnable(const seen_vec *runnable, const struct sampler_listing *listing)
{
	for (size_t i = 0, next = 0; i < runnable->count; i++) {
		for (; next < MIN(i + MOST_TRAPS, runnable->count); next++) {
			struct seen_thread *seen = runnable->at[next];

			seen->trapped = perf_trap_set(&seen->trap, (pid_t)seen->listed.tid);
		}
		listing->visit(listing->context, &runnable->at[i]->listed, NULL);
		remove_trap(runnable->at[i]);
	}
}

static bool list(struct sampler *sampler, const struct sampler_listing *listing)
{
	struct proc_sampler *proc = (struct proc_sampler *)sampler;
	bool is_look = listing->details == ABI_DETAILS_NONE;
	seen_vec runnable = { 0 };
	struct seen_thread *seen;

	proc->listings++;
	proc->patience_ns = is_look ? LOOK_PATIENCE_NS : TICK_PATIENCE_NS;
	for (size_t i = 0; i < listing->count; i++) {
		const struct seen_process *process = meet_process(proc, listing->pids[i], is_look);

		hash_each(seen, &process->threads)
			if (is_look || seen->listed.state)
				listing->visit(listing->context, &seen->listed, NULL);
			else
				vec_push(&runnable, seen);
	}
	visit_runnable(&runnable, listing);
	vec_free(&runnable);
	hash_remove_if(&proc->processes, drop_if_unasked, &(uint64_t){ clock_now() });
	return true;
}

static bool find(UNUSED struct sampler *sampler, struct abi_thread *thread)
{
	return proc_thread_update(thread, NULL);
}

static bool is_unchanged(const struct raw_sample *sample)
{
	const struct proc_sampler *proc = sample->source;
	struct abi_thread now = *proc->thread;

	return proc_thread_update(&now, NULL) && now.state &&
	       now.switches == proc->thread->switches;
}

static bool is_denial(int cause)
{
	return cause == EACCES || cause == EPERM;
}

static enum sampler_result take_still(struct proc_sampler *proc, struct raw_sample *sample)
{
	if (!proc_thread_registers((pid_t)proc->thread->pid, sample) ||
	    !still_copy_stack(&proc->stack, 0, sample))
		return is_denial(errno) ? SAMPLER_DENIED : SAMPLER_MISSED;
	sample->kind = RAW_STILL;
	return is_unchanged(sample) ? SAMPLER_TAKEN : SAMPLER_MISSED;
}

static bool await_catch(struct proc_sampler *proc, struct seen_thread *seen,
			struct raw_sample *sample)
{
	struct abi_thread now = *proc->thread;

	for (;;) {
		bool patient = proc->patience_ns > 0 || seen->trap.was_on_cpu;
		uint64_t began_ns = clock_now();
		bool caught =
			perf_trap_take(&seen->trap, patient ? GLANCE_NS : 0, &proc->caught, sample);

		proc->patience_ns -= (int64_t)MIN(clock_now() - began_ns, GLANCE_NS);
		if (caught || proc->patience_ns <= 0 || !proc_thread_update(&now, NULL) ||
		    now.state)
			return caught;
	}
}

static enum sampler_result take_running(struct proc_sampler *proc, struct seen_thread *seen,
					struct raw_sample *sample)
{
	if (!seen->trapped && !perf_trap_set(&seen->trap, sample->tid))
		return is_denial(errno) || errno == ENOSYS ? SAMPLER_DENIED : SAMPLER_MISSED;
	seen->trapped = true;

	bool caught = await_catch(proc, seen, sample);

	remove_trap(seen);
	sample->kind = RAW_RUNNING;
	sample->runnable = true;
	return caught ? SAMPLER_TAKEN : SAMPLER_MISSED;
}

static enum sampler_result take(struct sampler *sampler, struct abi_thread *thread,
				UNUSED const struct abi_detail *detail, struct raw_sample *sample)
{
	struct proc_sampler *proc = (struct proc_sampler *)sampler;
	struct seen_thread *seen = find_seen(proc, thread);

	proc->thread = thread;
	for (int i = 0; seen && i < TRIES; i++) {
		if (i && !proc_thread_update(thread, NULL))
			return SAMPLER_GONE;
		*sample = (struct raw_sample){ .tid = (pid_t)thread->tid,
					       .own_tid = seen->own_tid,
					       .late = true,
					       .without_bpf = true,
					       .unchanged = is_unchanged,
					       .source = proc };

		enum sampler_result result =
			thread->state ? take_still(proc, sample) : take_running(proc, seen, sample);

		if (result == SAMPLER_TAKEN)
			sample->registers.thread_pointer = proc_thread_pointer(sample->tid);
		if (result != SAMPLER_MISSED)
			return result;
	}
	return SAMPLER_MISSED;
}

struct sampler *sampler_open_proc(void)
{
	static const struct sampler_ops ops = { close_sampler, list, find, take };
	struct proc_sampler *proc = xcalloc(1, sizeof(*proc));

	proc->sampler.ops = &ops;
	proc->ready_fd = perf_trap_keep_ready();
	return &proc->sampler;
}
